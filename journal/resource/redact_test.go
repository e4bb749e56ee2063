package resource_test

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal/resource"
)

func knowing(secrets ...string) *resource.Redactor {
	var r resource.Redactor
	for _, secret := range secrets {
		r.Learn(resource.NewSecret(secret))
	}
	return &r
}

func inBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func inASCII(text string) string {
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}

var encoders = map[string]func(string) string{
	"clear":         func(s string) string { return s },
	"query":         url.QueryEscape,
	"path":          url.PathEscape,
	"user info":     func(s string) string { return url.UserPassword("", s).String()[1:] },
	"every byte":    func(s string) string { return "%" + strings.ReplaceAll(fmt.Sprintf("% x", s), " ", "%") },
	"query twice":   func(s string) string { return url.QueryEscape(url.QueryEscape(s)) },
	"JSON":          inJSON,
	"JSON twice":    func(s string) string { return inJSON(inJSON(s)) },
	"ASCII":         inASCII,
	"HTML":          html.EscapeString,
	"SQL":           func(s string) string { return strings.ReplaceAll(s, "'", "''") },
	"CSV":           func(s string) string { return strings.ReplaceAll(s, `"`, `""`) },
	"shell":         func(s string) string { return strings.ReplaceAll(s, "'", `'\''`) },
	"hex":           func(s string) string { return hex.EncodeToString([]byte(s)) },
	"hex dump":      func(s string) string { return fmt.Sprintf("% X", s) },
	"base32":        func(s string) string { return base32.StdEncoding.EncodeToString([]byte(s)) },
	"base64":        inBase64,
	"base64 twice":  func(s string) string { return inBase64(inBase64(s)) },
	"base64 in URL": func(s string) string { return url.QueryEscape(inBase64(s)) },
	"URL in base64": func(s string) string { return inBase64(url.QueryEscape(s)) },
	"coloured":      func(s string) string { return s[:2] + "\x1b[01;31m\x1b[K" + s[2:4] + "\x1b[m\x1b[K" + s[4:] },
}

func TestASecretIsFoundInEveryCommonEncoding(t *testing.T) {
	for _, secret := range []string{`p@ss/w0rd +&"<'?>~`, `back\slash%41&amp;`, "pass wörd🔑>>>???", "hunter2"} {
		for name, encode := range encoders {
			text := "<" + encode(secret) + ">"
			if got := knowing(secret).Redact(text); got != "<(secret)>" {
				t.Errorf("%s: %q became %q", name, text, got)
			}
			outputs := resource.Conceal(resource.Body{"said": text}, resource.Body{"given": resource.NewSecret(secret)})
			if !resource.Contains[resource.Secret](outputs) {
				t.Errorf("%s: the output %q is not secret", name, text)
			}
		}
	}
}

func TestASecretIsFoundInBase64AtEveryAlignment(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		secret := make([]byte, 6+random.IntN(30))
		for i := range secret {
			secret[i] = byte('!' + random.IntN('~'-'!'+1))
		}
		before := "username:"[random.IntN(9):]
		after := "@host"[:random.IntN(5)]
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			text := "Basic " + alphabet.EncodeToString([]byte(before+string(secret)+after))
			// Only the characters that hold no bit of the secret may be left.
			left := strings.Replace(knowing(string(secret)).Redact(text), resource.SecretMask, "", 1)
			if len(strings.TrimRight(left, "=")) > len("Basic ")+(len(before)+len(after))*8/6+1 {
				t.Fatalf("of %q, which holds %q, %q is left", text, secret, left)
			}
		}
	}
}

func TestASecretThatWasCutIsMasked(t *testing.T) {
	r := knowing("hush-7f3a91c4e2b8d6", "correct-horse-battery-staple")
	for text, want := range map[string]string{
		"the token is hush-7":                    "the token is (secret)",
		"e2b8d6 was refused":                     "(secret) was refused",
		`got "hush-7f"... and more`:              `got "(secret)"... and more`,
		"tail: …2b8d6 ends":                      "tail: …2b8d6 ends",
		"tail: …e2b8d6 ends":                     "tail: …(secret) ends",
		"got hush-7f3a (truncated)":              "got (secret) (truncated)",
		"first correct-h\nsecond":                "first (secret)\nsecond",
		"a correct-horse-battery here":           "a (secret) here",
		"hush-7f3\n  a91c4\r\ne2b8d6!":           "(secret)!",
		inBase64("hush-7f3a91c4e2b8d6")[:16]:     "(secret)",
		"that is correct":                        "that is correct",
		"a correct-horse is no secret by itself": "a correct-horse is no secret by itself",
	} {
		if got := r.Redact(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAWholeSecretSealsWhatATargetSendsBack(t *testing.T) {
	inputs := resource.Body{"url": resource.NewSecret("shop-postgresql.default.svc:5432")}
	if outputs := resource.Conceal(resource.Body{"name": "shop-postgresql"}, inputs); resource.Contains[resource.Secret](outputs) {
		t.Error("a name that a secret starts with became secret")
	}
}

func TestOverlappingSecretsAreBothMaskedAndOnlyOnce(t *testing.T) {
	r := knowing("abcdef", "defghi", "secret")
	if got := r.Redact(r.Redact("<abcdefghi> secret")); got != "<(secret)> (secret)" {
		t.Errorf("got %q", got)
	}
}

func TestALongSecretIsMaskedAsOne(t *testing.T) {
	secret := strings.Repeat("0123456789abcdefghijklmnopqrstuvwxyz!", 100)
	if got := knowing(secret).Redact("<" + secret + ">"); got != "<(secret)>" {
		t.Errorf("got %q", got)
	}
}

func TestLinesKeepTheirPlacesWhenASecretRunsOverThem(t *testing.T) {
	got := knowing("hunter22").RedactLines([]string{"first", "it is hu", "nte", "r22, they say", "", "last"})
	if want := []string{"first", "it is (secret)", "(secret)", "(secret), they say", "", "last"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzASecretNeverSurvivesRedaction(f *testing.F) {
	f.Add(`%4\u12&#x;`, `\ud83d\`, "\x1b[")
	f.Add("QUJD", "====", "&amp")
	f.Fuzz(func(t *testing.T, before, middle, after string) {
		secret := "Zq9" + middle + "7Xw"
		if got := knowing(secret).Redact(before + secret + after); strings.Contains(got, secret) {
			t.Fatalf("%q is left in %q", secret, got)
		}
	})
}

func manySecrets(n int) []string {
	random := rand.New(rand.NewPCG(3, 4))
	secrets := make([]string, n)
	for i := range secrets {
		secrets[i] = fmt.Sprintf("token-%x%x", random.Uint64(), random.Uint64())
	}
	return secrets
}

const logLine = `2031-04-05T06:07:08Z level=info msg="applied migration 0042_add_orders" path=/var/lib/app/migrations took=12ms`

func BenchmarkRedactALineAmongManySecrets(b *testing.B) {
	r := knowing(manySecrets(10_000)...)
	b.SetBytes(int64(len(logLine)))
	for b.Loop() {
		r.Redact(logLine)
	}
}

// A run learns secrets as it goes, and redacts in between.
func BenchmarkLearnAndRedactInTurn(b *testing.B) {
	secrets := manySecrets(2_000)
	for b.Loop() {
		var r resource.Redactor
		for _, secret := range secrets {
			r.Learn(resource.NewSecret(secret))
			r.Redact(logLine)
		}
	}
}
