// Package config reads and checks the service's settings. No other package
// reads the environment. It opens the files that settings name, and no connection.
//
// A variable's name is MAESTRO and the path of its field, in words:
// Config.Kafka.GroupID is MAESTRO_KAFKA_GROUP_ID.
package config

import (
	"crypto/tls"
	"net"
	"strconv"
)

// Config is a complete, valid configuration.
type Config struct {
	Server           Server
	OpenapiPath      string   `split_words:"true" default:"api-docs"`
	LoggingLevel     LogLevel `split_words:"true" default:"info"`
	StateIndexPrefix string   `split_words:"true" default:"indexer-"`
	// KeepOldIndexFor is how long the index that a rebuild has replaced stays, closed.
	KeepOldIndexFor Duration `split_words:"true" default:"24h"`
	Elasticsearch   Elasticsearch
	Kafka           Kafka
	Ingest          Ingest
	ClickHouse      ClickHouse
	ExclusionRules  struct{ ByID Exclusions }
	Notifications   struct{ Slack Slack }
	// Repositories come from MAESTRO_REPOSITORIES_<n>_..., counting from 0.
	Repositories []Repository `ignored:"true"`
	// Connections and Pipelines are such lists too.
	Connections []NamedConnection `ignored:"true"`
	Pipelines   []Pipeline        `ignored:"true"`
}

// LedgerIndex names the index that remembers removals.
func (c Config) LedgerIndex() string { return c.StateIndexPrefix + "ledger" }

// JobsIndex names the index that holds the jobs.
func (c Config) JobsIndex() string { return c.StateIndexPrefix + "jobs" }

// PipelinesIndex names the index that says which pipelines are paused.
func (c Config) PipelinesIndex() string { return c.StateIndexPrefix + "pipelines" }

// Server configures the HTTP server.
type Server struct {
	// Host is the address to listen on. Empty means every interface.
	Host             string
	Port             Count  `default:"11235"`
	RestProxyEnabled Flag   `split_words:"true"`
	APIToken         Secret `split_words:"true"`
	// OpenIndexRoutes exempts Maestro's routes from the token.
	OpenIndexRoutes Flag `split_words:"true"`
}

// Address returns the host and port.
func (s Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))) }

// Elasticsearch configures the connection to Elasticsearch or OpenSearch.
type Elasticsearch struct {
	Nodes URLs
	// Version is accepted for Maestro's sake. One client serves every version.
	Version string
	Client  struct {
		Basicauth struct {
			Enabled  Flag
			User     string
			Password Secret
		}
		APIKey Secret `split_words:"true"`
		TLS    TLS
		// ConnectionTimeout bounds a whole request, as it does in Maestro.
		ConnectionTimeout Millis `split_words:"true" default:"30000"`
		DocsPerBulkReqMax Count  `split_words:"true" default:"5000"`
		Retry             struct {
			// MaxAttempts counts the retries after the first attempt, as in Maestro.
			MaxAttempts        Count  `split_words:"true" default:"3"`
			WaitDurationMillis Millis `split_words:"true" default:"100"`
		}
	}
}

// Kafka configures the connection to Kafka, which is off without brokers.
type Kafka struct {
	Connection
	GroupID           string `split_words:"true"`
	IndexRequestTopic Topic  `split_words:"true"`
	IndexRequestDLQ   Topic  `split_words:"true" default:"default-dlq"`
}

// A NamedConnection is one that pipelines can name.
type NamedConnection struct {
	Name string
	Connection
}

// A Connection is the way to a Kafka cluster.
type Connection struct {
	Brokers Brokers
	TLS     struct {
		Enabled Flag
		TLS
	}
	SASL struct {
		Mechanism Word
		Username  string
		Password  Secret
		AWSRegion string `split_words:"true"`
	}
}

// Enabled reports whether the connection is configured.
func (c Connection) Enabled() bool { return len(c.Brokers) > 0 }

// Slack configures notifications through an incoming webhook.
type Slack struct {
	Enabled  Flag
	URL      Secret
	Channel  string `default:"maestro-alerts"`
	Username string `default:"maestro"`
}

// The SASL mechanisms.
const (
	SASLPlain    Word = "PLAIN"
	SASLSCRAM256 Word = "SCRAM-SHA-256"
	SASLSCRAM512 Word = "SCRAM-SHA-512"
	SASLAWS      Word = "AWS_MSK_IAM"
)

// TLS names the certificates of a connection.
type TLS struct {
	CAFile     string `split_words:"true"`
	CertFile   string `split_words:"true"`
	KeyFile    string `split_words:"true"`
	SkipVerify Flag   `split_words:"true"`

	loaded *tls.Config
}

// Config returns the settings with their files loaded.
func (t TLS) Config() *tls.Config { return t.loaded.Clone() }

// Repository configures one Song or Lyric, and the index that mirrors it.
type Repository struct {
	BaseURL          URL `split_words:"true"`
	Code             string
	Name             string
	Type             Word
	IndexName        string `split_words:"true"`
	IndexAlias       string `split_words:"true"`
	IndexMappingFile string `split_words:"true"`
	// IndexDefinition is the content of IndexMappingFile.
	IndexDefinition []byte `ignored:"true"`
	// PaginationSize 0 reads a Song study whole, and Lyric by its own page size.
	PaginationSize Count    `split_words:"true"`
	AuthToken      Secret   `split_words:"true"`
	RecordTimeout  Duration `split_words:"true" default:"10s"`
	PageTimeout    Duration `split_words:"true" default:"100s"`
	RetryFor       Duration `split_words:"true" default:"20s"`
	Prune          Flag
	ReconcileEvery Duration `split_words:"true"`
	Kafka          struct {
		DocumentUpdateTopic Topic `split_words:"true"`
		DocumentUpdateDLQ   Topic `split_words:"true" default:"default-dlq"`
	}
	Song struct {
		IndexingMode         Word  `split_words:"true"`
		IndexableStudyStates Words `split_words:"true" default:"PUBLISHED"`
		Organization         string
		Country              string
		DocumentFormat       Word   `split_words:"true" default:"v5"`
		ServerID             string `split_words:"true"`
		// V4Code is the code by which Maestro v4's routes, requests and documents know the
		// repository. It differs from Code where one repository of v4's feeds a second index.
		V4Code string `split_words:"true"`
	}
	Lyric struct {
		// CategoryID is the category's numeric id or its alias.
		CategoryID    string `split_words:"true"`
		ValidDataOnly Flag   `split_words:"true" default:"true"`
		View          Word
	}
}

// The repository types, Song's indexing modes and document formats, and Lyric's views.
const (
	Song  Word = "SONG"
	Lyric Word = "LYRIC"

	FileMode     Word = "FILE"
	AnalysisMode Word = "ANALYSIS"

	FormatV4 Word = "V4"
	FormatV5 Word = "V5"

	FlatView     Word = "FLAT"
	CompoundView Word = "COMPOUND"
)

// SongStates are all the states of an analysis.
var SongStates = Words{"PUBLISHED", "UNPUBLISHED", "SUPPRESSED"}
