package tailwind

type Theme struct{}
type Utility struct {
	Body string
	Rank int
}

const Preflight, Version3Base = "", ""

func IsVersion3(string) bool                    { return false }
func Resembles(string) bool                     { return false }
func Remedy(string) string                      { return "" }
func Compare(a, b string) int                   { return 0 }
func (*Theme) UseVersion3()                     {}
func (*Theme) Define(a, b string)               {}
func (*Theme) Set(a, b string)                  {}
func (*Theme) Configure(a, b []string) bool     { return false }
func (*Theme) Lookup(a string) (string, bool)   { return "", false }
func (*Theme) Compile(a string) (Utility, bool) { return Utility{}, false }
