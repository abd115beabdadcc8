// Package digest has the one hash that the passes store. docs/formats.md describes it, and any change to its bytes
// would restart pods.
package digest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"strconv"
)

// Of returns 128 bits of an HMAC over the parts, each with its length.
func Of(key string, parts ...string) string {
	size := sha256.Size // the sum is written over the text
	for _, part := range parts {
		size += len("9999:") + len(part)
	}
	text := make([]byte, 0, size)
	for _, part := range parts {
		text = append(append(strconv.AppendInt(text, int64(len(part)), 10), ':'), part...)
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(text)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(text[:0])[:16])
}

// Annotation is where a pod template has the checksum of its config. One pass writes it, and the other restarts for it.
const Annotation = "reconcilekit/checksum"
