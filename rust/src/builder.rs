use std::path::{Path, PathBuf};
use std::{env, error::Error, fs, net::IpAddr, time::Duration};

use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy, ProxyProtocol, http::Uri};

use crate::{Client, http::Http};

/// A setting that cannot be used. Its message repeats no URL or token.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct BuildError(pub(crate) String);

/// The settings of a [`Client`] that calls a gateway over HTTP.
#[derive(Clone)]
#[must_use]
pub struct ClientBuilder {
    class: String,
    url: Option<String>,
    token: Option<String>,
    ca_file: Option<PathBuf>,
    timeout: Duration,
    retries: u32,
}

impl Client {
    /// A client with the default settings. If a variable is invalid, each operation says so.
    pub fn new(class: impl Into<String>) -> Self {
        let class = class.into();
        Self::builder(&class).build().unwrap_or_else(|why| Self { class, transport: Err(why) })
    }

    /// Begins a client with settings of your own.
    pub fn builder(class: impl Into<String>) -> ClientBuilder {
        let (class, timeout) = (class.into(), Duration::from_secs(30));
        ClientBuilder { class, url: None, token: None, ca_file: None, timeout, retries: 2 }
    }
}

impl ClientBuilder {
    /// The gateway. The default is `WKFLOW_URL`, or else `http://127.0.0.1:8080`.
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }

    /// The bearer token. The default is `WKFLOW_TOKEN`, and an empty one is none.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Trusts the certificates of a PEM file in place of Mozilla's roots.
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        Self { ca_file: Some(path.into()), ..self }
    }

    /// How long an operation may take, retries included. The default is 30 seconds.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// How many attempts may follow the first, where a repeat is safe. The default is 2.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Checks the settings and makes the client, which connects when it is first used.
    pub fn build(self) -> Result<Client, BuildError> {
        let source = if self.url.is_some() { "the URL" } else { "WKFLOW_URL" };
        let url = self.url.or_else(|| variable("WKFLOW_URL"));
        let base = url.as_deref().unwrap_or("http://127.0.0.1:8080").trim().trim_end_matches('/');
        let uri = parse_base(base).map_err(|rule| BuildError(format!("{source} must {rule}")))?;
        let token = self.token.or_else(|| variable("WKFLOW_TOKEN")).unwrap_or_default();
        if !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(BuildError("the token must be visible ASCII".into()));
        }
        let roots = self.ca_file.map_or(Ok(RootCerts::WebPki), |path| {
            read_roots(&path).map_err(|why| BuildError(format!("the CA file {path:?}: {why}")))
        })?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .max_idle_age(Duration::from_secs(4)) // Under the 5 s of common servers (H8).
            .max_idle_connections(256)
            .max_idle_connections_per_host(256)
            .proxy(proxy_for(&uri)?)
            .tls_config(TlsConfig::builder().root_certs(roots).build());
        let http = Http {
            agent: config.build().new_agent(),
            base: base.into(),
            token: token.trim().into(),
            timeout: self.timeout.min(Duration::from_secs(u32::MAX.into())), // ureq adds it to now.
            retries: self.retries,
        };
        Ok(Client::with_transport(self.class, http))
    }
}

fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}

fn parse_base(url: &str) -> Result<Uri, &'static str> {
    let uri: Uri = url.parse().map_err(|_| "be valid, as http://host:8080 is")?;
    let (authority, host) = uri.authority().map_or(("", ""), |a| (a.as_str(), a.host()));
    if !matches!(uri.scheme_str(), Some("http" | "https")) || host.is_empty() {
        Err("begin with http:// or https://, and a host")
    } else if authority.contains('@') {
        Err("not have user info: use a token")
    } else if url.contains(['?', '#']) {
        Err("not have a query or a fragment")
    } else if authority != host && uri.port_u16().unwrap_or(0) == 0 {
        Err("have a port from 1 to 65535") // ureq would take any other for none, and dial 80.
    } else {
        Ok(uri)
    }
}

/// Left to itself, ureq takes the first variable that is set, for any scheme and for loopback too.
fn proxy_for(uri: &Uri) -> Result<Option<Proxy>, BuildError> {
    let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
    if is_loopback || Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(uri)) {
        return Ok(None);
    }
    let name = format!("{}_proxy", uri.scheme_str().unwrap_or_default());
    let url = variable(&name).or_else(|| variable(&name.to_uppercase()));
    let is_http = |p: &Proxy| matches!(p.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    match url.map(|url| Proxy::new(&url)) {
        None => Ok(None),
        Some(Ok(proxy)) if is_http(&proxy) => Ok(Some(proxy)),
        _ => Err(BuildError(format!("{name} must be the URL of an http or https proxy"))),
    }
}

fn read_roots(path: &Path) -> Result<RootCerts, Box<dyn Error>> {
    let pem = fs::read(path)?;
    let mut roots = Vec::new();
    for item in parse_pem(pem.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&pem)) {
        if let PemItem::Certificate(root) = item? {
            roots.push(root);
        }
    }
    if roots.is_empty() { Err("it holds no certificate".into()) } else { Ok(roots.into()) }
}
