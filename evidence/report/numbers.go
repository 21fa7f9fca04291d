package report

import (
	"fmt"
	"math"

	"github.com/labspec/labspec/evidence/internal/wording"
	"github.com/labspec/labspec/evidence/text"
)

// undefined stands where JSON has null.
const undefined = "n/a"

func figure(format string, value *float64) string {
	if value == nil {
		return undefined
	}
	return fmt.Sprintf(format, *value)
}

func score(value *float64) string { return figure("%.3f", value) }

func whole(value *float64) string {
	if value == nil {
		return undefined
	}
	return text.Thousands(int64(math.Round(*value)))
}

func signed(value *float64) string {
	if value != nil && *value == 0 {
		return "0.000"
	}
	return figure("%+.3f", value)
}

func percent(share *float64) string {
	if share == nil {
		return undefined
	}
	return wording.Percent(*share)
}

func pValue(p *float64) string {
	if p != nil && *p < 0.001 {
		return "<0.001"
	}
	return score(p)
}

func interval(low, high *float64, format func(*float64) string) string {
	if low == nil || high == nil {
		return undefined
	}
	return format(low) + " to " + format(high)
}

func intervalHeading(alpha float64) string { return fmt.Sprintf("%.4g%% interval", 100*(1-alpha)) }
