package text

import "fmt"

// Dollars writes an amount to the cent, or below a dollar to the millionth, such as "$12.50" or "$0.000310".
func Dollars(amount float64) string {
	if amount > 0 && amount < 1 {
		return fmt.Sprintf("$%.6f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// Cost writes a total from the cost that is known, and the number of requests whose cost is not.
func Cost(known float64, unpriced int) string {
	switch {
	case unpriced == 0:
		return Dollars(known)
	case known == 0:
		return fmt.Sprintf("unknown, for want of the usage or the price of %s", Count(unpriced, "request"))
	}
	return fmt.Sprintf("unknown, for want of the usage or the price of %s; the others cost %s", Count(unpriced, "request"), Dollars(known))
}
