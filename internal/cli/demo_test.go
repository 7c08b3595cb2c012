package cli

import "testing"

func TestDemoRefusesBadInputBeforeItServes(t *testing.T) {
	invoke(t, "", "demo", "--weight", "3").expect(t, exitUsage, "FILE")
	invoke(t, "", "DIM=0", "demo").expect(t, exitUsage, "TREELINE_DIM")
	invoke(t, "", "demo", "absent.csv").expect(t, exitFailure, "absent.csv")
	if out := invoke(t, "src,dst,weight\na,b,1\nb,c,-1\n", "demo", "-").expect(t, exitFailure, "line 3"); out.stdout != "" {
		t.Errorf("it printed %q", out.stdout)
	}
}
