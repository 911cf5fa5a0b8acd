package ingest

import (
	"errors"
	"io"
	"net/http"
	"slices"
	"time"
)

// A client that stops sending or reading for maxSilence, or needs over maxTransfer for either, gives its room to the others.
const (
	maxSilence  = 5 * time.Second
	maxTransfer = time.Minute
)

// A transfer is a body or a reply that has to keep moving.
type transfer struct {
	connection *http.ResponseController
	end        time.Time
}

func newTransfer(w http.ResponseWriter) transfer {
	return transfer{http.NewResponseController(w), time.Now().Add(maxTransfer)}
}

func (t transfer) deadline() time.Time { return time.Now().Add(min(maxSilence, time.Until(t.end))) }

type upload struct {
	io.ReadCloser
	transfer
}

func (u upload) Read(p []byte) (n int, err error) {
	if err = u.connection.SetReadDeadline(u.deadline()); err == nil {
		n, err = u.ReadCloser.Read(p)
	}
	if errors.Is(err, io.EOF) {
		// The server goes on reading, to learn whether the client has gone.
		_ = u.connection.SetReadDeadline(time.Time{}) // It has just worked.
	}
	return n, err
}

// download writes a reply. After a failure the server closes the connection, which is all that a client can be told.
func download(w http.ResponseWriter, reply []byte) {
	t := newTransfer(w)
	for part := range slices.Chunk(reply, 64<<10) {
		if t.connection.SetWriteDeadline(t.deadline()) != nil {
			return
		}
		if _, err := w.Write(part); err != nil {
			return
		}
	}
}
