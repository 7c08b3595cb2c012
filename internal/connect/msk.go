package connect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"

	"github.com/aws/aws-msk-iam-sasl-signer-go/signer"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"

	"example.com/treeline/config"
)

// roleSession names an assumed role's sessions, unless the user does. The name is part of Kafka's principal, which may not
// change when a connection signs in again, and the SDK would make up a new one at each renewal.
const roleSession = "treeline"

// mskHost finds the region in a name such as b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com.
var mskHost = regexp.MustCompile(`\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com`)

// mskTokens signs tokens for Amazon MSK with the credentials that the AWS SDK finds, and renews. A token is for the
// cluster's region, which may differ from the client's.
func mskTokens(brokers []string) (tokenFunc, error) {
	aws, err := awsconfig.LoadDefaultConfig(context.Background(),
		awsconfig.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, roleSession)
		}),
		awsconfig.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, roleSession)
		}))
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %w", err)
	}
	region := aws.Region
	if match := mskHost.FindStringSubmatch(brokers[0]); match != nil {
		region = match[1]
	}
	if region == "" {
		return nil, fmt.Errorf("%sKAFKA_SASL_MECHANISM=%s needs AWS_REGION, since the brokers' names do not show it", config.Prefix, config.SASLAWSMSKIAM)
	}
	return func(ctx context.Context) (string, error) {
		token, _, err := signer.GenerateAuthTokenFromCredentialsProvider(ctx, region, aws.Credentials)
		if err != nil {
			return "", fmt.Errorf("sign a token with the AWS credentials: %w", err)
		}
		return token, nil
	}, nil
}
