package config

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"strings"
)

func (l *loader) validateEngine(e *Elasticsearch) {
	const p = "MAESTRO_ELASTICSEARCH_CLIENT"
	if len(e.Nodes) == 0 {
		l.problem("MAESTRO_ELASTICSEARCH_NODES", "is required")
	}
	if e.Version != "" && e.Version != "7" && e.Version != "8" {
		l.problem("MAESTRO_ELASTICSEARCH_VERSION", "must be 7 or 8, not %q; it can also be left out, for OpenSearch too", e.Version)
	}
	l.positive(p+"_CONNECTION_TIMEOUT", int64(e.Client.ConnectionTimeout.Duration))
	l.positive(p+"_DOCS_PER_BULK_REQ_MAX", int64(e.Client.DocsPerBulkReqMax))
	l.loadTLS(p+"_TLS", &e.Client.TLS)

	auth, enabled := e.Client.Basicauth, p+"_BASICAUTH_ENABLED"
	switch {
	case bool(auth.Enabled) && e.Client.APIKey != "":
		l.problem(p+"_API_KEY", "and %s are both set; keep one", enabled)
	case bool(auth.Enabled) && (auth.User == "" || auth.Password == ""):
		l.warn(enabled, "is true, but the user or the password is empty, so no login is sent")
	case !bool(auth.Enabled) && (auth.User != "" || auth.Password != ""):
		l.warn(enabled, "is not true, so the user and password are not sent; Maestro sends them even when this says false")
	}
}

// validateKafka lets a group stand without brokers where it only names the groups of pipelines.
func (l *loader) validateKafka(cfg *Config) {
	const p = "MAESTRO_KAFKA"
	k := &cfg.Kafka
	if k.Enabled() && k.GroupID == "" {
		l.problem(p+"_GROUP_ID", "is required with %s_BROKERS", p)
	}
	if !k.Enabled() && k.GroupID != "" && len(cfg.Connections) == 0 {
		l.problem(p+"_BROKERS", "is required with %s_GROUP_ID", p)
	}
	l.validateConnection(p, &k.Connection)
	names := map[string]string{}
	for n := range cfg.Connections {
		p, c := connections.prefix(n), &cfg.Connections[n]
		l.unique(names, p+"_NAME", c.Name)
		if !c.Enabled() {
			l.problem(p+"_BROKERS", "is required")
		}
		l.validateConnection(p, &c.Connection)
	}
}

func (l *loader) validateConnection(p string, k *Connection) {
	l.loadTLS(p+"_TLS", &k.TLS.TLS)
	if !bool(k.TLS.Enabled) && (k.TLS.CAFile != "" || k.TLS.CertFile != "") {
		l.problem(p+"_TLS_ENABLED", "must be true when a certificate file is given")
	}

	if k.SASL.Mechanism == "" && k.SASL.Username == "" && k.SASL.Password == "" {
		return
	}
	l.oneOf(p+"_SASL_MECHANISM", k.SASL.Mechanism, SASLPlain, SASLSCRAM256, SASLSCRAM512, SASLAWS)
	if k.SASL.Mechanism != SASLAWS {
		l.require(p+"_SASL_USERNAME", k.SASL.Username)
		l.require(p+"_SASL_PASSWORD", string(k.SASL.Password))
		return
	}
	if !k.TLS.Enabled {
		l.problem(p+"_TLS_ENABLED", "must be true with %s", SASLAWS)
	}
	if k.SASL.AWSRegion == "" {
		k.SASL.AWSRegion = l.vars["AWS_REGION"]
	}
	if k.SASL.AWSRegion == "" {
		l.problem(p+"_SASL_AWS_REGION", "or AWS_REGION is required with %s", SASLAWS)
	}
}

// validateSlack only warns: notifications are no reason to stop indexing.
func (l *loader) validateSlack(s *Slack) {
	s.URL = Secret(strings.TrimSpace(string(s.URL)))
	if _, ok := parseHTTP(string(s.URL)); bool(s.Enabled) && !ok {
		s.Enabled = false
		l.warn("MAESTRO_NOTIFICATIONS_SLACK_URL", "is missing or no URL, so no notification is sent")
	}
}

func (l *loader) loadTLS(p string, t *TLS) {
	t.loaded = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: bool(t.SkipVerify)} //nolint:gosec // The operator's choice, warned of below.
	if t.SkipVerify {
		l.warn(p+"_SKIP_VERIFY", "is true, so anyone on the network can pose as the server")
	}
	if t.CAFile != "" {
		t.loaded.RootCAs = x509.NewCertPool()
		if pem, err := os.ReadFile(t.CAFile); err != nil {
			l.problem(p+"_CA_FILE", "cannot be read: %v", err)
		} else if !t.loaded.RootCAs.AppendCertsFromPEM(pem) {
			l.problem(p+"_CA_FILE", "holds no PEM certificate")
		}
	}
	switch {
	case t.CertFile == "" && t.KeyFile == "":
	case t.CertFile == "":
		l.problem(p+"_CERT_FILE", "is required with %s_KEY_FILE", p)
	case t.KeyFile == "":
		l.problem(p+"_KEY_FILE", "is required with %s_CERT_FILE", p)
	default:
		pair, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			l.problem(p+"_CERT_FILE", "and %s_KEY_FILE are no usable pair: %v", p, err)
		}
		t.loaded.Certificates = []tls.Certificate{pair}
	}
}
