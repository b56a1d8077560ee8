use std::fmt;
use std::path::PathBuf;

use crate::Secret;
use crate::secret::Guarded;

/// Where credentials come from.
///
/// The first of these that is set wins: the access token, the email and key, the key JSON, the
/// key file. With none, the file named by `GOOGLE_APPLICATION_CREDENTIALS` is used.
///
/// An email or a private key alone is completed by the key JSON or key file given here. It is
/// never completed or replaced by ambient credentials, which could be another identity.
#[derive(Clone, Default)]
pub struct Settings {
    /// An OAuth access token, sent as it is and never refreshed.
    pub access_token: Option<Secret>,
    /// A service account's email address.
    pub client_email: Option<String>,
    /// That account's RSA key as PKCS#8 or PKCS#1 PEM. Line ends may be written as `\n`.
    pub private_key: Option<Secret>,
    /// The contents of a key file.
    pub credentials_json: Option<Secret>,
    /// The path of a key file.
    pub credentials_file: Option<PathBuf>,
    /// The URL to ask for tokens, in place of the key's `token_uri` or Google's default.
    pub token_endpoint: Option<String>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.credentials_file.as_ref();
        let file = file.map(|path| Guarded(path.to_string_lossy()));
        f.debug_struct("Settings")
            .field("access_token", &self.access_token)
            .field("client_email", &self.client_email.as_ref().map(Guarded))
            .field("private_key", &self.private_key)
            .field("credentials_json", &self.credentials_json)
            .field("credentials_file", &file)
            .field("token_endpoint", &self.token_endpoint.as_ref().map(Guarded))
            .finish()
    }
}
