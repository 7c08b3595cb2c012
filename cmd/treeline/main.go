// Treeline keeps graph embeddings fresh: edge events in from Kafka, vectors out to Redis and a topic.
package main

import (
	"os"

	"example.com/treeline/internal/cli"
)

func main() { os.Exit(cli.Main()) }
