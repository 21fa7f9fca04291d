package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
)

// proxy times one client program, started for each episode, behind a bare relay and behind labspec.
func (b *bench) proxy() {
	b.buildEpisodes()
	self, err := os.Executable()
	b.err = cmp.Or(b.err, err)
	for _, calls := range []int{20, 200} {
		fmt.Printf("\nA program that makes %d calls\n\n%s\n", calls, tableHead)
		load, each := episodeLoad{max(1, *requests/5/calls), calls, 1}, strconv.Itoa(calls)
		rivals := []contender{
			{"bare relay", load.requests(), 1, true, func() *exec.Cmd {
				return exec.Command(self, "-relay", b.server.toolURL, "-floor-calls", each, "-requests", strconv.Itoa(load.requests()), b.write("floor.jsonl", ""))
			}},
			{"labspec's proxy", load.requests(), 1, true, func() *exec.Cmd {
				command := b.goEnvironment(load).command()
				command.Args = append(command.Args, self, "-client", "-floor-calls", each)
				return command
			}},
		}
		samples := b.race(rivals, *rounds)
		b.print(rivals[0], samples[0], samples[0], "the relay", target{})
		b.print(rivals[1], samples[1], samples[0], "the relay", episodeTarget)
	}
}

func runClient(calls int) error {
	base := os.Getenv("OPENAI_BASE_URL")
	return floor{url: base + "/chat/completions", client: &http.Client{Transport: &http.Transport{}}, key: os.Getenv("OPENAI_API_KEY")}.episode(calls)
}

// runRelay is the least that a durable proxy can do: pass the bytes on, and sync the reply before it goes back.
func runRelay(baseURL string, n, calls int, path string) error {
	journal, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	f := floor{url: baseURL + "/chat/completions", client: &http.Client{Transport: &http.Transport{}}, journal: journal}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
		_, unread := body.ReadFrom(r.Body)
		reply, unsent := f.send(body.Bytes())
		if err := errors.Join(unread, unsent, f.record(reply)); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		_, _ = w.Write(reply) // the client fails if it is lost
	}))
	defer relay.Close()
	self, err := os.Executable()
	for i := 0; i < n/calls && err == nil; i++ {
		agent := exec.Command(self, "-client", "-floor-calls", strconv.Itoa(calls))
		agent.Env, agent.Stderr = []string{"OPENAI_BASE_URL=" + relay.URL}, os.Stderr
		err = agent.Run()
	}
	return errors.Join(err, journal.Close())
}
