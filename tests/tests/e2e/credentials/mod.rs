//! Every way to sign in, through proxies too, with no secret shown.
