package decimal

import "testing"

func TestAppend(t *testing.T) {
	for _, c := range []struct {
		bytes string
		scale int
		want  string
	}{
		{"", 2, "0"}, {"\x03\xe9", 0, "1001"}, {"\x03\xe8", 2, "10"}, {"\x00\xfa", 2, "2.5"}, {"\xff", 3, "-0.001"},
		{"\xff\x06", 1, "-25"}, {"\x07", -2, "700"}, {"\x07", 1 << 30, "7e-1073741824"},
		{"\x01\x00\x00\x00\x00\x00\x00\x00\x00", 0, "18446744073709551616"},
	} {
		if got := string(Append(nil, FromBytes([]byte(c.bytes)), c.scale)); got != c.want {
			t.Errorf("%x at scale %d gave %s, want %s", c.bytes, c.scale, got, c.want)
		}
	}
}
