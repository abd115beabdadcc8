package operator_test

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// proxy stands between the operator and the API server. It adds no credentials.
type proxy struct {
	*httptest.Server
	upstream http.Handler
	lag      atomic.Int64 // how long a watch of pods is held back, as a time.Duration

	mu sync.Mutex
	tally
	fault   func(*http.Request) fault
	process *os.Process
	left    int // writes until the process is killed
}

type tally struct {
	writes []string // every attempt, Events included
	passes int      // reads of one set, with which each reconcile begins
	leases int      // reads of a Lease
	faults int
	killed bool
}

// fault is an answer in place of the server's. The zero value is none.
type fault struct {
	code    int32
	reason  metav1.StatusReason
	message string
	sent    bool // the server has carried the request out all the same
}

func newProxy(t *testing.T, c *cluster.Cluster) *proxy {
	t.Helper()
	server, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	upstream := httputil.NewSingleHostReverseProxy(server)
	upstream.FlushInterval, upstream.ErrorLog = -1, log.New(io.Discard, "", 0)
	upstream.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	require.NoError(t, err)
	p := &proxy{upstream: upstream}
	p.Server = httptest.NewUnstartedServer(p)
	p.EnableHTTP2, p.Config.ErrorLog = true, upstream.ErrorLog
	p.StartTLS()
	t.Cleanup(p.Close)
	return p
}

func (p *proxy) arm(process *os.Process, killAfter int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.process, p.left, p.killed = process, killAfter, false
}

func (p *proxy) inject(fault func(*http.Request) fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
}

func (p *proxy) counts() tally {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tally
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The server refuses some requests before their body has come. The client then stops sending it, and a reverse
	// proxy that still waits for it never ends the answer.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	f, fatal := p.note(r)
	switch {
	case f.code != 0:
		if f.sent {
			p.upstream.ServeHTTP(httptest.NewRecorder(), r)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(f.code))
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: f.code, Reason: f.reason, Message: f.message,
		})
	case fatal:
		p.serveFatal(w, r)
	case r.URL.Query().Has("watch") && strings.HasSuffix(r.URL.Path, "/pods"):
		p.upstream.ServeHTTP(lagging{w, time.Duration(p.lag.Load())}, r)
	default:
		p.upstream.ServeHTTP(w, r)
	}
}

// note counts a request, and says how to fail it and whether it may be the process's last. Events are sent in the
// background and nothing reads them, so a kill after one would be a kill after the write before.
func (p *proxy) note(r *http.Request) (f fault, fatal bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	write := r.Method != http.MethodGet
	switch {
	case write:
		p.writes = append(p.writes, r.Method+" "+r.URL.Path)
	case strings.Contains(r.URL.Path, "/podsets/"):
		p.passes++
	case strings.Contains(r.URL.Path, "/leases/"):
		p.leases++
	}
	if p.fault != nil {
		if f = p.fault(r); f.code != 0 {
			p.faults++
		}
	}
	return f, write && p.left > 0 && !strings.Contains(r.URL.Path, "/events")
}

// serveFatal holds the answer back, so that the process is dead before it can learn of its last write.
func (p *proxy) serveFatal(w http.ResponseWriter, r *http.Request) {
	answer := httptest.NewRecorder()
	p.upstream.ServeHTTP(answer, r)
	p.mu.Lock()
	defer p.mu.Unlock()
	if answer.Code < http.StatusMultipleChoices {
		if p.left--; p.left == 0 {
			p.killed = p.process.Kill() == nil
			return
		}
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

type lagging struct {
	http.ResponseWriter
	lag time.Duration
}

func (l lagging) Write(data []byte) (int, error) {
	time.Sleep(l.lag)
	return l.ResponseWriter.Write(data)
}

func (l lagging) Unwrap() http.ResponseWriter { return l.ResponseWriter }
