//! A stand-in for a provider's OAuth token endpoint. OpenAI's and Anthropic's accept each refresh token once, and
//! Google's accepts it any number of times.
//!
//! The agents' programs have its address built in, so it is an HTTPS proxy on loopback with a certificate authority of
//! its own. It forwards nothing: any other request gets 404.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};
use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
    time::UNIX_EPOCH,
};

const LIFETIME_SECONDS: u64 = 3600;
const HOSTS: &str =
    "DNS:auth.openai.com,DNS:chatgpt.com,DNS:platform.claude.com,DNS:api.anthropic.com,DNS:oauth2.googleapis.com";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Issuer {
    OpenAi,
    Anthropic,
    Google,
}

#[derive(Clone)]
pub struct TokenServer {
    issuer: Issuer,
    address: SocketAddr,
    authority: PathBuf,
    shared: Arc<(Mutex<State>, Condvar)>,
}

#[derive(Default)]
struct State {
    /// How many renewals succeeded. If the issuer rotates refresh tokens, this also numbers the valid one.
    renewals: usize,
    refusals: usize,
    /// The valid access token, if there is one.
    access_token: Option<String>,
    is_holding: bool,
}

impl TokenServer {
    /// Starts with a sign-in whose access token has expired, and writes its certificates to `dir`.
    pub fn start(issuer: Issuer, dir: &Path) -> Self {
        let tls = Arc::new(make_tls_config(dir));
        let listener = TcpListener::bind("127.0.0.1:0").expect("listen on loopback");
        let address = listener.local_addr().expect("an address");
        let server = Self { issuer, address, authority: dir.join("ca.pem"), shared: Arc::default() };
        let serving = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = serving.clone();
                let tls = tls.clone();
                thread::spawn(move || server.serve(stream, tls));
            }
        });
        server
    }

    /// The environment variables that make agent programs use this server.
    pub fn variables(&self) -> [(String, String); 4] {
        let authority = self.authority.display().to_string();
        [
            ("HTTPS_PROXY".into(), format!("http://{}", self.address)),
            ("NO_PROXY".into(), "127.0.0.1".into()),
            ("NODE_EXTRA_CA_CERTS".into(), authority.clone()),
            ("CODEX_CA_CERTIFICATE".into(), authority),
        ]
    }

    pub fn refresh_token(&self) -> String {
        self.issuer.refresh_token(self.renewals())
    }

    /// Invalidates the access token, and returns a token whose expiry time has passed.
    pub fn expire(&self) -> String {
        let mut state = self.state();
        state.access_token = None;
        self.access_token(state.renewals, 1)
    }

    /// Whether a model's API would take this bearer token.
    pub fn accepts(&self, token: Option<&str>) -> bool {
        token.is_some() && self.state().access_token.as_deref() == token
    }

    pub fn renewals(&self) -> usize {
        self.state().renewals
    }

    /// How many requests had an invalid refresh token.
    pub fn refusals(&self) -> usize {
        self.state().refusals
    }

    /// From now on a refresh token is spent at once, but the reply waits for [`Self::release`].
    pub fn hold(&self) {
        self.state().is_holding = true;
    }

    pub fn release(&self) {
        self.state().is_holding = false;
        self.shared.1.notify_all();
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    fn serve(&self, mut stream: TcpStream, tls: Arc<ServerConfig>) -> io::Result<()> {
        let (connect, _) = read_request(&mut stream)?;
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let mut stream = StreamOwned::new(ServerConnection::new(tls).map_err(io::Error::other)?, stream);
        let (request, body) = read_request(&mut stream)?;
        let (host, path) = match self.issuer {
            Issuer::OpenAi => ("CONNECT auth.openai.com:443 ", "POST /oauth/token "),
            Issuer::Anthropic => ("CONNECT platform.claude.com:443 ", "POST /v1/oauth/token "),
            Issuer::Google => ("CONNECT oauth2.googleapis.com:443 ", "POST /token "),
        };
        let asks = |what: &str| connect.starts_with(host) && request.starts_with(what);
        let (status, reply) = if asks(path) {
            self.renew(&body)
        } else if self.issuer == Issuer::Google && asks("POST /tokeninfo") {
            ("200 OK", json!({"expires_in": LIFETIME_SECONDS, "scope": "openid"}))
        } else {
            ("404 Not Found", json!({}))
        };
        let reply = reply.to_string();
        let head = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", reply.len());
        stream.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{reply}").as_bytes())?;
        stream.conn.send_close_notify();
        stream.flush()
    }

    /// OpenCode and Gemini CLI send a form, and the others JSON.
    fn renew(&self, body: &str) -> (&'static str, Value) {
        let form = || body.split('&').filter_map(|pair| pair.split_once('=')).collect::<Value>();
        let fields = serde_json::from_str(body).unwrap_or_else(|_| form());
        if fields["grant_type"] != "refresh_token" || !fields["client_id"].is_string() {
            return ("400 Bad Request", json!({"error": "invalid_request"}));
        }
        let mut state = self.state();
        if fields["refresh_token"] != self.issuer.refresh_token(state.renewals) {
            state.refusals += 1;
            return match self.issuer {
                Issuer::OpenAi => ("401 Unauthorized", json!({"error": {"code": "refresh_token_reused"}})),
                Issuer::Anthropic | Issuer::Google => ("400 Bad Request", json!({"error": "invalid_grant"})),
            };
        }
        state.renewals += 1;
        let expires = UNIX_EPOCH.elapsed().expect("a clock past 1970").as_secs() + LIFETIME_SECONDS;
        let access_token = self.access_token(state.renewals, expires);
        let mut reply = json!({
            "token_type": "Bearer",
            "access_token": access_token,
            "expires_in": LIFETIME_SECONDS,
        });
        match self.issuer {
            Issuer::OpenAi => reply["id_token"] = json!(access_token),
            Issuer::Anthropic => reply["scope"] = json!("user:inference user:profile"),
            Issuer::Google => reply["scope"] = json!("openid"),
        }
        if self.issuer != Issuer::Google {
            reply["refresh_token"] = json!(self.issuer.refresh_token(state.renewals));
        }
        state.access_token = Some(access_token);
        drop(self.shared.1.wait_while(state, |state| state.is_holding));
        ("200 OK", reply)
    }

    fn access_token(&self, number: usize, expires: u64) -> String {
        // Without a user, Codex assumes that each new token belongs to someone else.
        let account = json!({"chatgpt_account_id": "dummy-account", "chatgpt_user_id": "dummy-user", "chatgpt_plan_type": "plus"});
        let claims = json!({"jti": number.to_string(), "exp": expires, "https://api.openai.com/auth": account});
        match self.issuer {
            Issuer::OpenAi => format!("e30.{}.ZHVtbXk", URL_SAFE_NO_PAD.encode(claims.to_string())),
            Issuer::Anthropic => format!("sk-ant-oat01-dummy-{number}-{expires}"),
            // A renewal leaves the earlier access tokens good, so all that have not expired are alike here.
            Issuer::Google => format!("ya29.dummy-{}", if expires > 1 { "good" } else { "expired" }),
        }
    }
}

impl Issuer {
    fn refresh_token(self, renewals: usize) -> String {
        format!("dummy-refresh-token-{}", if self == Self::Google { 0 } else { renewals })
    }
}

/// Returns a request's first line and its body. Buffering loses nothing, since a client waits for the response.
fn read_request(stream: impl Read) -> io::Result<(String, String)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = Vec::new();
    reader.take(length.unwrap_or(0)).read_to_end(&mut body)?;
    Ok((head.into_iter().next().unwrap_or_default(), String::from_utf8_lossy(&body).into_owned()))
}

fn make_tls_config(dir: &Path) -> ServerConfig {
    let openssl = |args: String| {
        let ran = Command::new("openssl").args(args.split(' ')).current_dir(dir).output().expect("run openssl");
        assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    };
    let create = |name: &str, signer: &str, extension: &str| {
        fs::write(dir.join("extension"), extension).expect("write a file");
        openssl(format!("req -newkey rsa:2048 -nodes -subj /CN={name} -keyout {name}.key -out request.pem"));
        openssl(format!("x509 -req -in request.pem -sha256 -days 2 {signer} -extfile extension -out {name}.pem"));
    };
    create("ca", "-signkey ca.key", "basicConstraints = critical, CA:TRUE");
    create("host", "-CA ca.pem -CAkey ca.key -set_serial 1", &format!("subjectAltName = {HOSTS}"));
    let certificate = CertificateDer::from_pem_file(dir.join("host.pem")).expect("a certificate");
    let key = PrivateKeyDer::from_pem_file(dir.join("host.key")).expect("a key");
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().expect("a version of TLS");
    builder.with_no_client_auth().with_single_cert(vec![certificate], key).expect("a key that fits")
}
