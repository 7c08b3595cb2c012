package config

// Records says how the records of an input are laid out. A field is a path with dots.
type Records struct {
	SrcField     string   `env:"SRC_FIELD" envDefault:"src"`
	DstField     string   `env:"DST_FIELD" envDefault:"dst"`
	OpField      string   `env:"OP_FIELD" envDefault:"op"`
	WeightField  string   `env:"WEIGHT_FIELD" envDefault:"weight"`
	TimeField    string   `env:"TIME_FIELD" envDefault:"ts"`
	DeletedField string   `env:"DELETED_FIELD"`
	InsertWords  []string `env:"INSERT_WORDS" envDefault:"insert"`
	DeleteWords  []string `env:"DELETE_WORDS" envDefault:"delete"`
	SrcPrefix    string   `env:"SRC_PREFIX"`
	DstPrefix    string   `env:"DST_PREFIX"`
	// KeyedRows says that a record's key names a table row, where the record's shape does not show it.
	KeyedRows bool `env:"KEYED_ROWS" envDefault:"false"`
}
