package main

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/go-resty/resty/v2"
	"github.com/spf13/cobra"

	"indexer/internal/config"
)

func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Ask the service on this host whether it is up",
		Long: "Calls /health at MAESTRO_SERVER_HOST and MAESTRO_SERVER_PORT, and exits with 1 unless the\n" +
			"service answers. It is the container's health check, and ignores the dependencies.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return health(cmd.Context()) },
	}
}

func health(ctx context.Context) error {
	vars, err := config.Environment(".env")
	if err != nil {
		return err
	}
	server, err := config.LoadServer(vars)
	if err != nil {
		return err
	}
	if server.Host == "" || net.ParseIP(server.Host).IsUnspecified() {
		server.Host = "127.0.0.1"
	}
	var reply struct{ Message string }
	address := "http://" + server.Address() + "/health"
	response, err := resty.New().RemoveProxy().SetTimeout(3 * time.Second).R().SetContext(ctx).SetResult(&reply).Get(address)
	if err == nil && reply.Message != "OK" {
		return fmt.Errorf("%s answered %d, and not as the service would", address, response.StatusCode())
	}
	return err
}
