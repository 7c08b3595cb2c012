package testbed

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strconv"
	"strings"
	"testing"
)

// Bucket exists in every [SeaweedFS].
const Bucket = "checkpoints"

// SeaweedFS is a store with S3's API, which takes the credentials of [FakeAWSCredentials].
type SeaweedFS struct {
	*Server
	Endpoint string // the value of AWS_ENDPOINT_URL
}

// NewSeaweedFS starts one, and waits until it takes objects.
func NewSeaweedFS(t testing.TB) *SeaweedFS {
	t.Helper()
	folder, s3Port, filerPort := t.TempDir(), FreePort(t), FreePort(t)
	identities := WriteFile(t, fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`,
		AWSKeyID, AWSSecretKey))
	args := []string{
		"-logtostderr", "server", "-dir", folder, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=256", "-volume.max=100", "-volume.minFreeSpace=0",
		"-filer.port", strconv.Itoa(filerPort), "-s3", "-s3.config", identities, "-s3.port", strconv.Itoa(s3Port), "-s3.port.iceberg=0",
	}
	for _, port := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+port, strconv.Itoa(FreePort(t)))
	}
	w := &SeaweedFS{Endpoint: "http://" + Loopback(s3Port)}
	w.Server = startServer(t, "SeaweedFS", func() *exec.Cmd {
		cmd := exec.Command(fetched(t, "seaweedfs/bin/weed"), args...)
		cmd.Dir, cmd.Env = folder, []string{"HOME=" + folder}
		return cmd
	})
	w.await(t, func() error {
		// A folder of the filer is a bucket. S3 itself answers an unsigned request with a refusal.
		return errors.Join(
			answers(t, http.MethodPut, "http://"+Loopback(filerPort)+"/buckets/"+Bucket+"/ready", http.StatusCreated),
			answers(t, http.MethodGet, w.Endpoint+"/"+Bucket+"/ready", http.StatusForbidden))
	})
	return w
}

func answers(t testing.TB, method, url string, status int) error {
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader("ready"))
	Must(t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return Unless(response.StatusCode == status, "%s answers %s", url, response.Status)
}
