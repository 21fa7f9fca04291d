package proxy_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/proxy"
	"github.com/labspec/labspec/harness/transport"
)

// TestMain lets the test binary be the outside program.
func TestMain(m *testing.M) {
	switch os.Getenv("PROXY_TEST_PROGRAM") {
	case "":
		os.Exit(m.Run())
	case "wait":
		time.Sleep(time.Hour)
	case "report":
		dir, _ := os.Getwd()
		_, _ = io.Copy(os.Stdout, os.Stdin)
		fmt.Println("\n" + dir + "\n" + strings.Join(append(os.Args[1:], os.Environ()...), "\n"))
	case "fail":
		fmt.Fprintln(os.Stderr, "no luck with", os.Getenv("OPENAI_API_KEY"))
		os.Exit(3)
	}
}

func TestProxy(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "proxy")
}

func program(does string) proxy.Program {
	self, err := os.Executable()
	Expect(err).NotTo(HaveOccurred())
	return proxy.Program{Args: []string{self}, Env: []string{"PROXY_TEST_PROGRAM=" + does}}
}

// A client makes a program's calls for it.
type client struct {
	proxy.Access
	// ended has Run's error.
	ended chan error
}

func serve(model harness.Model) client {
	ctx, cancel := context.WithCancel(context.Background())
	p, access, ended := program("wait"), make(chan proxy.Access), make(chan error, 1)
	p.MoreArgs = func(a proxy.Access) []string { access <- a; return nil }
	var running sync.WaitGroup
	running.Go(func() {
		_, err := p.Run(ctx, harness.Task{}, model)
		ended <- err
	})
	DeferCleanup(func() { cancel(); running.Wait() })
	return client{<-access, ended}
}

func (c client) try(ctx context.Context, method, url, body string, header ...string) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	return response.StatusCode, string(data), err
}

func (c client) post(path, body string, header ...string) (int, string) {
	GinkgoHelper()
	status, text, err := c.try(context.Background(), http.MethodPost, c.URL("")+path, body, header...)
	Expect(err).NotTo(HaveOccurred())
	return status, text
}

func (c client) ok(path, body string, header ...string) string {
	GinkgoHelper()
	status, text := c.post(path, body, header...)
	Expect(status).To(Equal(http.StatusOK), text)
	return text
}

const realKey = "sk-real-0123456789abcdef"

// An upstream gives one body to every request, and keeps the last.
type upstream struct {
	harness.Transport
	body   string
	header http.Header
}

func newUpstream(api evidence.API, stream bool, reply string) *upstream {
	u := &upstream{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		u.body, u.header = string(body), r.Header
		_, _ = io.WriteString(w, reply)
	}))
	DeferCleanup(server.Close)
	var err error
	u.Transport, err = transport.New(harness.Target{API: api, BaseURL: server.URL + "/v1", Model: "role-model", Stream: stream}, realKey)
	Expect(err).NotTo(HaveOccurred())
	return u
}
