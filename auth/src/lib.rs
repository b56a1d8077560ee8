//! Turns Google credentials into fresh request headers.
//!
//! An [`Authenticator`] finds the credentials that its [`Settings`] name and keeps one access
//! token for all its clones. Tokens are fetched through the [`HttpClient`] that it is given, so
//! they share the caller's TLS and proxy settings. It runs on Tokio.
//!
//! ```no_run
//! # use std::sync::Arc;
//! use bigquery_auth::{Authenticator, Error, HttpClient, Settings};
//!
//! # async fn example(http: Arc<dyn HttpClient>) -> Result<(), Error> {
//! let settings = Settings {
//!     credentials_file: Some("key.json".into()),
//!     ..Settings::default()
//! };
//! let authenticator = Authenticator::new(&settings, http).await?;
//! let headers = authenticator.headers().await?;
//! # Ok(())
//! # }
//! ```

mod authenticator;
mod browser_login;
mod cache;
mod credentials_json;
mod discovery;
mod endpoint;
mod error;
mod external;
mod file_types;
mod given;
mod impersonation;
mod metadata;
mod oauth;
mod secret;
mod service_account;
mod settings;
mod token;
mod transport;
mod user;
mod well_known;

pub use authenticator::Authenticator;
pub use browser_login::BrowserLogin;
pub use error::{BoxError, Error, ErrorKind};
pub use given::{AccessToken, TokenSource};
pub use secret::{Secret, resembles_secret};
pub use settings::Settings;
pub use transport::{HttpClient, is_safe_for_credentials};
pub use well_known::saved_login_path;
