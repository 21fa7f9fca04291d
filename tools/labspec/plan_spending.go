package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/labspec/labspec/evidence"
	"github.com/labspec/labspec/evidence/text"
	"github.com/labspec/labspec/harness"
	"github.com/labspec/labspec/harness/transport"
	"github.com/labspec/labspec/tools/internal/console"
)

// targetsOf returns those of the roles whose settings are whole. A plan needs none, so only a flag that is
// wrong is an error, and any other wrong setting is a warning.
func targetsOf(
	plan harness.Plan, flags console.EndpointFlags, batch bool,
) (_ map[string]harness.Target, warnings []string, _ error) {
	transports := keylessTransports(flags.Variables())
	targets, none := map[string]harness.Target{}, console.TargetFlags{}
	for _, role := range plan.Roles {
		t, err := transports(plan.Role(role))
		switch {
		case err == nil:
			targets[role] = t.Target()
			if why := harness.WhyUnbatchable(role, t); batch && why != "" {
				warnings = append(warnings, "a run would be refused: "+why)
			}
		case flags.Subject != none, role == evidence.RoleJudge && flags.Judge != none: // the subject's are defaults
			return nil, nil, err
		case !errors.Is(err, transport.ErrNoModel):
			warnings = appendUnique(warnings, "a run would be refused: "+err.Error())
		}
	}
	return targets, warnings, nil
}

// A forecast is what a run would send and cost, on the endpoints and with the deviations that are set.
type forecast struct {
	harness.Forecast
	protocol   harness.Protocol
	deviations harness.Deviations
	targets    map[string]harness.Target
	reuse      bool
	warnings   []string
}

func forecastOf(
	exp harness.Experiment, plan harness.Plan, opts harness.Options, flags console.EndpointFlags,
) (forecast, error) {
	targets, warnings, err := targetsOf(plan, flags, opts.Batch)
	if err != nil {
		return forecast{}, err
	}
	setup := evidence.Setup{Design: plan.Design, Deviations: opts.Deviations, Batch: opts.Batch}
	f := forecast{protocol: setup.Protocol(), deviations: opts.Deviations, targets: targets}
	if len(targets) > 0 || len(exp.Models) > 0 { // otherwise nothing is set up yet
		f.warnings = warnings
	}
	named := len(opts.Reuse) > 0 && !opts.AutoReuse
	if named || opts.Batch || len(targets) > 0 || len(exp.Prices) > 0 || f.protocol.MaxCost > 0 {
		f.Forecast, err = opts.Estimate(exp, targets)
		f.reuse = named || f.Setup.AutoReuse
		return f, err
	}
	// With nothing to price, the blocks need not be read again.
	setup.Targets = map[string]harness.Target{}
	for _, role := range plan.Roles {
		setup.Targets[role] = harness.Target{}
	}
	f.Setup = plan.ForModels(setup)
	return f, nil
}

// describeRoles says where each would be sent, if that is set.
func (f forecast) describeRoles(roles []string) (lines []string) {
	if len(roles) == 0 {
		return []string{"none, since every reply is recorded"}
	}
	if len(f.targets) == 0 {
		return []string{strings.Join(roles, ", ")}
	}
	for _, role := range roles {
		target, isSet := f.targets[role]
		switch {
		case !isSet:
			role += ": no model is set"
		case target.Service != nil:
			role += ": the service at " + target.Service.URL + ", whose cost is unknown and left out"
		case target.BaseURL != "":
			role += ": " + target.Model + " at " + target.BaseURL
		default:
			role += ": the command " + strings.Join(target.Command, " ")
		}
		lines = append(lines, text.Line(role))
	}
	return lines
}

func (f forecast) print(out io.Writer, plan harness.Plan) {
	if f.reuse {
		f.printReuse(out, plan)
	}
	if len(f.Unpriced) > 0 {
		roles := text.Line(strings.Join(f.Unpriced, " or the "))
		printRow(out, "Cost", "unknown: no price is known for the model of the "+roles+"; add it to prices")
	} else if f.Likely != nil {
		f.printCost(out, plan)
	}
	printRow(out, "Prices", f.Setup.DescribePrices()...)
	if f.Refusal != "" {
		printRow(out, "Refused", f.Refusal)
	}
	p := f.protocol
	if p.MaxCost > 0 {
		fmt.Fprintf(out, "Cap\t$%g", p.MaxCost)
		if f.Likely != nil && f.Likely.Dollars() > p.MaxCost {
			fmt.Fprint(out, ", which is likely to stop the run early")
		}
		fmt.Fprintln(out)
	}
	var rates []string
	if p.RPM > 0 {
		rates = append(rates, text.Count(p.RPM, "request"))
	}
	if p.TPM > 0 {
		rates = append(rates, text.Thousands(p.TPM)+" tokens")
	}
	if len(rates) > 0 {
		fmt.Fprintf(out, "Rate\tat most %s in any minute\n", strings.Join(rates, " and "))
	}
}

func (f forecast) printReuse(out io.Writer, plan harness.Plan) {
	fmt.Fprintf(out, "Reused\t%d of %s\n", f.Reused, text.Count(plan.Jobs, "job"))
	if plan.Episodes > 0 {
		fmt.Fprintf(out, "To send\t%s, of at most %s; an episode that was begun still reuses its first steps\n",
			text.Count(f.Jobs, "job"), text.Count(f.MostCalls, "call"))
	} else {
		fmt.Fprintf(out, "To send\t%s, and any retries\n", text.Count(f.Jobs, "request"))
	}
	if f.Assumed > 0 {
		fmt.Fprintf(out, "\tThis takes the agent or the environment to act as it did in %s. "+
			"If it does not, their new requests are paid for\n", text.Count(f.Assumed, "episode"))
	}
}

func (f forecast) printCost(out io.Writer, plan harness.Plan) {
	likely, most := "about "+text.Dollars(f.Likely.Dollars()), "no upper bound without max_cost"
	if plan.Episodes > 0 {
		likely += " if the episodes are of a usual length"
	}
	if f.Most != nil {
		most = "at most " + text.Dollars(f.Most.Dollars())
		p := f.protocol
		maySendAgain := p.Retries != nil || p.Resend != nil && *p.Resend > 0
		if maySendAgain && f.Most.Dollars() != p.MaxCost {
			most += " if nothing is sent again"
		}
	}
	fmt.Fprintf(out, "Cost\t%s, and %s\n", likely, most)
	if len(f.targets) < len(plan.Roles) && !f.reuse {
		fmt.Fprintln(out, "\tNo model is set, so this takes the dearest of the prices; name one with --model")
	}
}

// leastDuration is the longest that the pause or a rate makes a run take, and says which.
func (f forecast) leastDuration(plan harness.Plan, calls int) string {
	p, tokens := f.protocol, plan.InputTokens
	if f.reuse {
		calls, tokens = f.Jobs, tokens*int64(f.Jobs)/int64(plan.Jobs)
	}
	waits := max(calls-1, 0)
	least, from := time.Duration(waits)*time.Duration(*p.Pause), fmt.Sprint("a pause of ", p.Pause)
	atLeast := func(minutes int64, cause string) {
		if wait := time.Duration(minutes) * time.Minute; wait > least {
			least, from = wait, cause
		}
	}
	if p.RPM > 0 {
		atLeast(int64(waits/p.RPM), fmt.Sprint("an rpm of ", p.RPM))
	}
	if p.TPM > 0 {
		// A request that is larger than tpm has a minute to itself.
		atLeast(min((tokens-1)/p.TPM, int64(waits)), fmt.Sprintf("a tpm of %d and the estimated input", p.TPM))
	}
	return fmt.Sprintf("%s, from %s", least, from)
}
