//! The driver's settings, from the URL and from a flag for each of its options.

use bigquery_driver::{Config, OPTIONS, OptionSpec};
use clap::{Arg, ArgMatches};

use crate::failure::Failure;

const URL: &str = "url";

/// Other users can see a command line, so secrets have no flag.
fn options() -> impl Iterator<Item = &'static OptionSpec> {
    OPTIONS.iter().filter(|option| !option.secret)
}

pub fn flags() -> impl Iterator<Item = Arg> {
    let url = Arg::new(URL)
        .long(URL)
        .value_name("URL")
        .help("bigquery://PROJECT[/DATASET]?key=value&… [default: $BIGQUERY_URL]");
    let options = options().map(|option| {
        Arg::new(option.key)
            .long(option.key)
            .value_name(option.value)
            .help_heading("Connection options (these override the URL)")
            .help(match option.default {
                "" => option.help.to_owned(),
                default => format!("{} [default: {default}]", option.help),
            })
    });
    std::iter::once(url)
        .chain(options)
        .map(|flag| flag.global(true))
}

pub fn config(matches: &ArgMatches) -> Result<Config, Failure> {
    let given: Vec<(&str, &String)> = options()
        .filter_map(|option| Some((option.key, matches.get_one(option.key)?)))
        .collect();
    let url = matches.get_one::<String>(URL).map_or("", String::as_str);
    let in_environment = std::env::var_os("BIGQUERY_URL").is_some_and(|url| !url.is_empty());
    let base = if !url.is_empty() || in_environment {
        Config::from_url(url)?
    } else if given.is_empty() {
        let message = "no connection was named: give --project or --url, or set BIGQUERY_URL";
        return Err(Failure::Usage(message.to_owned()));
    } else {
        Config::new()
    };
    given
        .into_iter()
        .try_fold(base, |config, (key, value)| config.set(key, value))
        .map_err(|error| Failure::Usage(error.to_string()))
}
