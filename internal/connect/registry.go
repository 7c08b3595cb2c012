package connect

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/treeline/codec"
	"example.com/treeline/codec/registry"
	"example.com/treeline/config"
)

// SchemaRegistry is a client whose errors name the settings that are at fault.
type SchemaRegistry struct{ client *registry.Registry }

// NewSchemaRegistry needs SCHEMA_REGISTRY_URL, and asks nothing yet. Its requests end when ctx does.
func NewSchemaRegistry(ctx context.Context, cfg *config.Config) (*SchemaRegistry, error) {
	tls, err := tlsConfig("SCHEMA_REGISTRY", cfg.SchemaRegistryTLSCAFile, cfg.SchemaRegistryTLSCertFile, cfg.SchemaRegistryTLSKeyFile)
	if err != nil {
		return nil, err
	}
	options := registry.Options{
		URLs: cfg.SchemaRegistryURLs(), TLS: tls, Username: cfg.SchemaRegistryUsername,
		Password: func() string { return cfg.Reread("SCHEMA_REGISTRY_PASSWORD", cfg.SchemaRegistryPassword).Reveal() },
	}
	paths := []string{cfg.WeightField, cfg.TimeField}
	for _, in := range cfg.Inputs {
		paths = append(paths, in.WeightField, in.TimeField)
	}
	for _, path := range paths {
		options.ZeroIsUnset = append(options.ZeroIsUnset, path[strings.LastIndexByte(path, '.')+1:])
	}
	client, err := registry.New(ctx, options)
	return &SchemaRegistry{client}, err
}

// AppendValue implements [codec.Schemas].
func (r *SchemaRegistry) AppendValue(dst []byte, topic string, data []byte) (json []byte, name string, err error) {
	json, name, err = r.client.AppendValue(dst, topic, data)
	return json, name, registryError(err)
}

// AppendKey implements [codec.Schemas].
func (r *SchemaRegistry) AppendKey(dst []byte, topic string, data []byte) (json []byte, err error) {
	json, err = r.client.AppendKey(dst, topic, data)
	return json, registryError(err)
}

// Known implements [codec.SharedSchemas].
func (r *SchemaRegistry) Known() codec.Schemas { return r.client.Known() }

// Ping reports whether the registry answers, and accepts the credentials.
func (r *SchemaRegistry) Ping() error { return registryError(r.client.Ping()) }

func registryError(err error) error {
	switch {
	case err == nil || !codec.IsTemporary(err):
		return err
	case errors.Is(err, registry.ErrDenied):
		return fmt.Errorf("%w: check %[2]sSCHEMA_REGISTRY_USERNAME and %[2]sSCHEMA_REGISTRY_PASSWORD", err, config.Prefix)
	case strings.Contains(err.Error(), "tls: "):
		return fmt.Errorf("%w: check %sSCHEMA_REGISTRY_TLS_CA_FILE, _CERT_FILE and _KEY_FILE", err, config.Prefix)
	}
	return fmt.Errorf("%w (%sSCHEMA_REGISTRY_URL)", err, config.Prefix)
}

// CodecOptions is [codec.OptionsOf], with the schema registry if one is set.
func CodecOptions(ctx context.Context, cfg *config.Config) (options codec.Options, err error) {
	options = codec.OptionsOf(cfg)
	if len(cfg.SchemaRegistryURLs()) > 0 {
		options.Schemas, err = NewSchemaRegistry(ctx, cfg)
	}
	return options, err
}
