package transport

import (
	"math/rand/v2"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/internal/wire"
	"github.com/labspec/labspec/tools/slow"
)

// randomSettings sets each variable of three roles, or leaves it out. Nothing is sent to them.
func randomSettings(random *rand.Rand) env {
	settings := env{}
	set := func(name string, values ...string) {
		if random.IntN(2) == 0 {
			settings[name] = values[random.IntN(len(values))]
		}
	}
	for _, role := range []string{"subject", "judge", "critic"} {
		set(varAPI.of(role), "openai", "responses", "anthropic", "command", "command", "other")
		set(varBaseURL.of(role), local, local, local+"/messages", "http://127.0.0.1:9", "broken")
		set(varModel.of(role), role+"-model")
		set(varCommand.of(role), agentJSON("echo"), agentJSON("echo"), "broken")
		set(varKey.of(role), testKey, "EMPTY")
		set(varStream.of(role), "1", "0")
		set(varKeyHeader.of(role), "x-own")
	}
	for _, api := range []evidence.API{evidence.APIOpenAI, evidence.APIAnthropic} {
		settings[wire.Named(api).AddressVariable] = "http://127.0.0.1:7/v1"
		set(wire.Named(api).KeyVariable, otherKey)
	}
	return settings
}

var _ = It("resolves or refuses any settings, and resumes what it resolved", func() {
	random := rand.New(rand.NewPCG(1, 2))
	rounds, resolved, refused := slow.Size(200, 1000), 0, 0
	for range rounds {
		settings := randomSettings(random)
		for _, role := range []string{"subject", "judge", "critic"} {
			transport, err := FromEnv(settings.get)(harness.Role{Name: role})
			if err != nil {
				refused++
				Expect(err.Error()).To(ContainSubstring("LABSPEC_"), "%s in %v", role, settings)
				continue
			}
			resolved++
			target := transport.Target()
			saysWhere := settings[varAPI.of(role)]+settings[varCommand.of(role)] != ""
			if target.API == evidence.APICommand && !saysWhere {
				Expect(target.Model).NotTo(Equal(role+"-model"), "a command took a model's name in %v", settings)
			}
			if target.API != evidence.APICommand && !saysWhere && settings[varAPI.of("subject")] == "command" {
				Expect(target.BaseURL).NotTo(Equal("http://127.0.0.1:7/v1"), "%s fell through to the default in %v", role, settings)
			}
			flipped := settings.with(env{varStream.of(role): strconv.FormatBool(!target.Stream)})
			again, err := ForResume(flipped.get, map[string]harness.Target{role: target})(harness.Role{Name: role})
			Expect(err).NotTo(HaveOccurred(), "%s in %v", role, settings)
			Expect(again.Target()).To(Equal(target))
		}
	}
	Expect(min(resolved, refused)).To(BeNumerically(">", rounds/2))
})
