package canon

import (
	"errors"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Number is an exact amount in its one spelling: a whole number of up to 20 digits in full, and anything else as
// digits that do not end in 0 and a power of ten, such as 15e-1.
type Number string

const maxPlainDigits = 20

var errNumber = errors.New("holds a number that is not finite, or is out of range")

// parseNumber reads a number as JSON writes it.
func parseNumber(text string) (Number, error) {
	mantissa, power, scientific := strings.Cut(strings.ToLower(text), "e")
	var exponent int64
	if scientific {
		var err error
		if exponent, err = strconv.ParseInt(power, 10, 32); err != nil {
			return "", errNumber
		}
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := whole + fraction
	if unsigned := strings.TrimPrefix(digits, "-"); unsigned == "" || strings.Trim(unsigned, "0123456789") != "" {
		return "", errNumber
	}
	return scaled(digits, exponent-int64(len(fraction))), nil
}

func amountOf(q resource.Quantity) Number {
	q = q.DeepCopy()
	digits, exponent := q.AsCanonicalBytes(nil)
	return scaled(string(digits), int64(exponent))
}

// scaled returns digits, which may have a minus sign, times ten to the exponent.
func scaled(digits string, exponent int64) Number {
	unsigned := strings.TrimPrefix(digits, "-")
	sign := digits[:len(digits)-len(unsigned)]
	unsigned = strings.TrimLeft(unsigned, "0")
	significant := strings.TrimRight(unsigned, "0")
	exponent += int64(len(unsigned) - len(significant))
	switch {
	case significant == "":
		return "0"
	case exponent >= 0 && exponent <= int64(maxPlainDigits-len(significant)):
		return Number(sign + significant + strings.Repeat("0", int(exponent)))
	}
	return Number(sign + significant + "e" + strconv.FormatInt(exponent, 10))
}
