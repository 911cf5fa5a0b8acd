package messaging

import (
	"context"
	"time"

	"github.com/IBM/sarama"
	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	"github.com/xdg-go/scram"

	"indexer/internal/config"
)

const (
	dialTimeout = 5 * time.Second
	retryPause  = 250 * time.Millisecond
)

// connection returns the settings that readers and the producer share.
func connection(cfg config.Connection) *sarama.Config {
	c := sarama.NewConfig()
	c.ClientID = "indexer"
	c.Metadata.Full = false
	c.Net.DialTimeout = dialTimeout
	if cfg.TLS.Enabled {
		c.Net.TLS.Enable, c.Net.TLS.Config = true, cfg.TLS.Config()
	}

	sasl := &c.Net.SASL
	sasl.Enable = cfg.SASL.Mechanism != ""
	sasl.Mechanism = sarama.SASLMechanism(cfg.SASL.Mechanism)
	sasl.User, sasl.Password = cfg.SASL.Username, string(cfg.SASL.Password)
	switch cfg.SASL.Mechanism {
	case config.SASLSCRAM256:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA256} }
	case config.SASLSCRAM512:
		sasl.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scram.SHA512} }
	case config.SASLAWS:
		sasl.Mechanism, sasl.TokenProvider = sarama.SASLTypeOAuth, awsSigner{region: cfg.SASL.AWSRegion}
	}
	return c
}

// consuming returns the settings for reading, in the group or outside it.
func consuming(cfg config.Connection) *sarama.Config {
	c := connection(cfg)
	// Topics are created on purpose, or named in the log.
	c.Metadata.AllowAutoTopicCreation = false
	c.Consumer.Offsets.Initial = sarama.OffsetOldest
	c.Consumer.IsolationLevel = sarama.ReadCommitted
	c.Consumer.Return.Errors = true
	c.Consumer.Retry.Backoff = time.Second
	// A partition that was behind rejoins the fetches only when the current one returns.
	c.Consumer.MaxWaitTime = 100 * time.Millisecond
	// One waiting message keeps its whole response in memory.
	c.Consumer.Fetch.MaxBytes = maxBatchBytes
	// sarama's buffer counts messages, whatever their size. The batch that is being gathered counts bytes.
	c.ChannelBufferSize = 8
	return c
}

// producing returns the settings for writing, which waits for every in-sync replica.
func producing(cfg config.Connection) *sarama.Config {
	c := connection(cfg)
	c.Producer.RequiredAcks = sarama.WaitForAll
	c.Producer.Return.Successes = true
	c.Producer.Partitioner = func(topic string) sarama.Partitioner { return partitioner{sarama.NewMurmur2Partitioner(topic)} }
	return c
}

type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

// Begin takes the login as it is, since Kafka does not normalise it either.
func (s *scramClient) Begin(user, password, authorizationID string) error {
	client, err := s.hash.NewClientUnprepped(user, password, authorizationID)
	if err == nil {
		s.ClientConversation = client.NewConversation()
	}
	return err
}

// awsSigner signs in to MSK with whatever credentials AWS's default chain finds.
type awsSigner struct{ region string }

func (a awsSigner) Token() (*sarama.AccessToken, error) {
	ctx, cancel := context.WithTimeout(context.Background(), dialTimeout)
	defer cancel()
	token, _, err := signer.GenerateAuthToken(ctx, a.region)
	return &sarama.AccessToken{Token: token}, err
}

// abandonable runs one of sarama's calls, which take no context, and stops
// waiting when ctx ends. The call itself then ends with its network time-outs.
func abandonable[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	answered := make(chan answer, 1)
	go func() {
		value, err := call()
		answered <- answer{value, err}
	}()
	select {
	case a := <-answered:
		return a.value, a.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
