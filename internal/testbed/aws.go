package testbed

import (
	"os"
	"strings"
	"testing"
)

// AWSKeyID and AWSSecretKey are made up.
const (
	AWSKeyID     = "test-key-id"
	AWSSecretKey = "test-secret-key"
)

// awsEnviron holds the made-up credentials, and keeps the AWS SDK from looking for real ones.
func awsEnviron() map[string]string {
	return map[string]string{
		"AWS_ACCESS_KEY_ID": AWSKeyID, "AWS_SECRET_ACCESS_KEY": AWSSecretKey, "AWS_REGION": "us-east-1",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	}
}

// FakeAWSCredentials puts made-up ones in the place of this process's AWS variables, for a test that is not parallel.
func FakeAWSCredentials(t testing.TB) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range awsEnviron() {
		t.Setenv(name, value)
	}
}
