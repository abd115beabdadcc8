package revision

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Offers come from other programs, and the cost of applying one is quadratic in its values and its depth.
const (
	maxOffers     = 100
	maxValues     = 20_000
	maxPatchDepth = 100
)

var offersPath = field.NewPath("Offers")

// applyOffers returns a patched copy of current, or nil if nothing is offered.
func applyOffers(current *template, offers []Offer) (patched any, _ *field.Error) {
	if len(offers) > maxOffers {
		return nil, field.TooMany(offersPath, len(offers), maxOffers)
	}
	document, left := current.text, allowance{bytes: maxSize, values: maxValues}
	for i, offer := range offers {
		if offer.Patch = bytes.TrimSpace(offer.Patch); len(offer.Patch) == 0 {
			continue
		}
		err := left.spend(offer.Patch)
		if err == nil {
			document, err = offer.apply(document)
		}
		if err == nil {
			patched = current.blank()
			err = unmarshal(document, patched)
		}
		if err != nil {
			return nil, invalid(offersPath.Index(i), err)
		}
	}
	return patched, nil
}

// allowance is what the offers of one call may still take.
type allowance struct{ bytes, values int }

func (a *allowance) spend(patch []byte) error {
	if a.bytes -= len(patch); a.bytes < 0 {
		return fmt.Errorf("the patches exceed %d bytes", maxSize)
	}
	decoder := json.NewDecoder(bytes.NewReader(patch))
	decoder.UseNumber()
	for depth := 0; ; {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("the patch is not JSON: %w", err)
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
			continue
		case token == json.Delim('{') || token == json.Delim('['):
			if depth++; depth > maxPatchDepth {
				return fmt.Errorf("the patch is nested more than %d levels deep", maxPatchDepth)
			}
		}
		if a.values--; a.values < 0 {
			return fmt.Errorf("the patches hold more than %d keys and values", maxValues)
		}
	}
}

func (o Offer) apply(document []byte) (patched []byte, err error) {
	// The patch library panics on a test of a list that holds null.
	defer func() {
		if recover() != nil {
			patched, err = nil, errors.New("the patch does not apply")
		}
	}()
	isList, isObject := o.Patch[0] == '[', o.Patch[0] == '{'
	switch {
	case o.PatchType != "" && o.PatchType != types.JSONPatchType && o.PatchType != types.MergePatchType:
		return nil, fmt.Errorf("PatchType is %q, and must be %q or %q", o.PatchType, types.JSONPatchType, types.MergePatchType)
	case isList && o.PatchType != types.MergePatchType:
		patched, err = applyJSONPatch(document, o.Patch)
	case isObject && o.PatchType != types.JSONPatchType:
		patched, err = jsonpatch.MergePatch(document, o.Patch)
	default:
		return nil, errors.New("a JSON patch must be a list, and a merge patch an object")
	}
	switch {
	case len(patched) > maxSize:
		return nil, fmt.Errorf("the result exceeds %d bytes", maxSize)
	case string(patched) == "null":
		return nil, errors.New("the result is null")
	}
	return patched, err
}

func applyJSONPatch(document, patch []byte) ([]byte, error) {
	operations, err := jsonpatch.DecodePatch(patch)
	if err != nil {
		// The library's error quotes the operation, value and all.
		return nil, errors.New(`each operation needs a known "op", a "path", and its "value" or "from"`)
	}
	return operations.ApplyWithOptions(document, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: maxSize})
}
