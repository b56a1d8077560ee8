use std::sync::LazyLock;

use bigquery_auth::Settings;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rsa::pkcs1::{EncodeRsaPrivateKey, EncodeRsaPublicKey};
use rsa::pkcs8::{EncodePrivateKey, LineEnding};
use serde_json::{Value, json};

pub const EMAIL: &str = "reader@from-email.iam.gserviceaccount.com";
pub const TOKEN_URL: &str = "http://127.0.0.1/token";

pub struct Key {
    pub pkcs8: String,
    pub pkcs1: String,
    pub public_der: Vec<u8>,
}

pub static KEY: LazyLock<Key> = LazyLock::new(|| generate(2048));

pub fn generate(bits: usize) -> Key {
    let key = rsa::PrivateKey::new(&mut StdRng::seed_from_u64(1), bits).unwrap();
    let public = rsa::PublicKey::from(&key);
    Key {
        pkcs8: key.to_pkcs8_pem(LineEnding::LF).unwrap().to_string(),
        pkcs1: key.to_pkcs1_pem(LineEnding::LF).unwrap().to_string(),
        public_der: public.to_pkcs1_der().unwrap().into_vec(),
    }
}

pub fn key_json(email: &str) -> Value {
    json!({
        "type": "service_account",
        "project_id": "from-key",
        "private_key_id": "key-1",
        "private_key": KEY.pkcs8,
        "client_email": email,
        "token_uri": TOKEN_URL,
    })
}

pub fn with_json(json: impl ToString) -> Settings {
    Settings {
        credentials_json: Some(json.to_string().into()),
        ..Settings::default()
    }
}

pub fn with_pair(email: &str, pem: &str) -> Settings {
    Settings {
        client_email: Some(email.to_owned()),
        private_key: Some(pem.into()),
        token_endpoint: Some(TOKEN_URL.to_owned()),
        ..Settings::default()
    }
}

#[track_caller]
pub fn assert_holds_no_key(text: &str) {
    for line in KEY.pkcs8.lines().filter(|line| line.len() == 64) {
        assert!(!text.contains(&line[..16]), "key material in: {text}");
    }
}
