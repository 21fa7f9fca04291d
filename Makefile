LABSPEC := .build/labspec
DEMO    := .build/demo
LINT     = "$$(go -C '$(CURDIR)' tool -n -modfile=tools/lint/go.mod golangci-lint)" run
SOURCES := harness fakes experiments evidence tools
VERSION  = $(shell git describe --tags --always --dirty 2>/dev/null)

# The modules that hold code. One that only pins a tool has none.
MODULES = . $(shell find $(SOURCES) -name testdata -prune -o -name go.mod -exec dirname {} \; | \
	while read -r dir; do find $$dir -name '*.go' | grep -q . && echo $$dir; done)
in-each-module = for module in $(MODULES); do (cd $$module && $(1)) || exit 1; done
TAGS := live,slow,browser

.PHONY: demo test test-slow browser cluster live live-local freeze lint tidy api fuzz bench bench-peers bench-cluster dist $(LABSPEC)

demo: $(LABSPEC)
	@rm -rf $(DEMO)
	$(LABSPEC) run position --fake --out $(DEMO)/position
	$(LABSPEC) run position --fake --weakness middle --config experiments/position/hard/labspec.yaml --out $(DEMO)/position-hard
	$(LABSPEC) run blindab --fake --config experiments/blindab/twenty/labspec.yaml --out $(DEMO)/blindab
	$(LABSPEC) run prompts --fake --out $(DEMO)/prompts
	$(LABSPEC) run prompts --fake --config experiments/prompts/choice/labspec.yaml --out $(DEMO)/choice
	$(LABSPEC) run agent --fake --out $(DEMO)/agent
	$(LABSPEC) run window --fake --out $(DEMO)/window
	$(LABSPEC) drift --fake --out $(DEMO)/drift
	@printf '\nAll of these results are simulated.\n'
	@$(LABSPEC) index $(DEMO) --out '$(CURDIR)/$(DEMO)'

# Runs in a scratch folder do not wait for the disk. Its name is fixed, so that go test can cache results.
SCRATCH = $(or $(TMPDIR:/=),/tmp)/labspec-scratch-$(shell id -u)
# Some specs wait for a process to end, so two more packages run at once than there are cores.
GO_TEST = GOGC=400 go test -p $$(($$(getconf _NPROCESSORS_ONLN) + 2))

# The longest package goes first.
test:
	@mkdir -p '$(SCRATCH)'
	export TMPDIR='$(SCRATCH)'; $(GO_TEST) ./tools/labspec ./... && \
	for module in $(filter-out .,$(MODULES)); do (cd $$module && $(GO_TEST) ./...) || exit 1; done

# Adds what is large by nature: see tools/slow. Its runs are synced to the disk.
test-slow:
	for module in $(filter-out tools/cluster,$(MODULES)); do \
		(cd $$module && $(GO_TEST) -tags slow -timeout 30m ./...) || exit 1; \
	done

# Opens the HTML reports in Chromium.
browser:
	go -C tools/browser test -count=1 -tags browser .

# Runs labspec-cluster on Temporal's dev server, and kills its parts in turn. It needs temporal and weed: see docs/architecture.md.
cluster:
	go -C tools/cluster test -count=1 -timeout 30m -tags slow -v ./cmd/labspec-cluster -ginkgo.v

# EXPERIMENT picks the live suite: position, blindab, prompts, prompts/meetings, agent, window or window/small.
live:
	go test -tags live -timeout 0 -v ./experiments/$(or $(EXPERIMENT),position) -ginkgo.v -ginkgo.timeout=0 -ginkgo.label-filter=live

# LOCAL_MODEL picks the model. CONFIG runs a prompts config of your own, frozen or not, into OUT.
ifdef CONFIG
live-local: $(LABSPEC)
	tools/local-model/serve $(LABSPEC) run prompts --config '$(CONFIG)' --out '$(or $(OUT),.build/local)'
else
live-local:
	tools/local-model/serve $(MAKE) live EXPERIMENT=$(or $(EXPERIMENT),prompts/meetings)
endif

freeze:
	LABSPEC_FREEZE=1 go test ./experiments/...
	@git status --short -- '*/frozen/*' 2>/dev/null || true

lint:
	@! gofmt -l $(SOURCES) | grep .
	$(call in-each-module,go vet ./... && go vet -tags $(TAGS) ./...)
	$(call in-each-module,$(LINT) ./... && $(LINT) --build-tags $(TAGS) ./...)

# Fails if go mod tidy would change anything.
tidy:
	$(call in-each-module,go mod tidy -diff)

# Fails if an example or a name in the last release's docs no longer compiles. It needs the repository's history.
api:
	go run ./tools/api
	go run ./tools/api -cluster

fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | sed 's|/[^/]*:func | |' | while read -r package target; do \
		go test $$package -run '^$$' -fuzz "^$$target$$" -fuzzminimizetime 1s -fuzztime $(or $(FUZZTIME),30s) || exit 1; \
	done

bench: $(LABSPEC)
	go run ./tools/bench -labspec $(LABSPEC)

bench-peers: $(LABSPEC)
	tools/bench/peers $(LABSPEC)

bench-cluster:
	go -C tools/cluster test -tags slow -run '^$$' -bench Workers -benchtime $(or $(BENCHTIME),1x) ./cmd/labspec-cluster

dist:
	@for target in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64; do \
		export CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/}; \
		out=dist/labspec-$$GOOS-$$GOARCH$$(go env GOEXE); \
		go build -trimpath -ldflags '-s -w -X main.release=$(VERSION)' -o $$out ./tools/labspec || exit 1; \
		echo $$out; \
	done

$(LABSPEC):
	go build -o $@ ./tools/labspec
