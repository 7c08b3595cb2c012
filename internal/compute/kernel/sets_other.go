//go:build !amd64 && !arm64

package kernel

func available() []*set { return []*set{portable()} }

func prefetch(*byte, int) {}
