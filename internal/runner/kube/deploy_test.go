package kube_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"bisectd/internal/api/server/servertest"
)

// apply creates the objects of a shipped manifest in the bed's namespace.
func (b *bed) apply(file, query string) {
	text, err := os.ReadFile(filepath.Join("../../../deploy", file))
	check(b, err)
	here := strings.NewReplacer("namespace: bisectd-runs", "namespace: "+b.namespace, "namespace: bisectd", "namespace: "+b.namespace)
	for document := range strings.SplitSeq(here.Replace(string(text)), "\n---\n") {
		var object keys
		check(b, yaml.Unmarshal([]byte(document), &object))
		group := "/apis/" + object["apiVersion"].(string)
		if group == "/apis/v1" {
			group = "/api/v1"
		}
		b.must("POST "+group+"/namespaces/"+b.namespace+"/"+strings.ToLower(object["kind"].(string))+"s?fieldValidation=Strict"+query, object, nil)
	}
}

// kubeconfigOf returns a kubeconfig with nothing but a service account's token.
func (b *bed) kubeconfigOf(account string) string {
	var request struct{ Status struct{ Token string } }
	b.must("POST serviceaccounts/"+account+"/token", keys{}, &request)
	config := clientapi.NewConfig()
	config.Clusters["test"] = &clientapi.Cluster{Server: b.config.Host, CertificateAuthority: b.config.CAFile, CertificateAuthorityData: b.config.CAData, InsecureSkipTLSVerify: b.config.Insecure}
	config.AuthInfos["test"] = &clientapi.AuthInfo{Token: request.Status.Token}
	config.Contexts["test"], config.CurrentContext = &clientapi.Context{Cluster: "test", AuthInfo: "test"}, "test"
	path := filepath.Join(b.TempDir(), "kubeconfig")
	check(b, clientcmd.WriteToFile(*config, path))
	return path
}

func TestClusterShippedRBACIsEnough(t *testing.T) {
	b := newBed(t, realCluster(t))
	b.apply("rbac.yaml", "")
	b.apply("server.yaml", "&dryRun=All")
	b.must("PUT /api/v1/namespaces/"+b.namespace, keys{"metadata": keys{"name": b.namespace, "labels": keys{"pod-security.kubernetes.io/enforce": "restricted"}}}, nil)
	restricted := keys{"spec": keys{
		"securityContext": keys{"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": keys{"type": "RuntimeDefault"}},
		"containers":      []keys{{"securityContext": keys{"allowPrivilegeEscalation": false, "capabilities": keys{"drop": []string{"ALL"}}}}},
	}}
	id, culprit := b.bisect(keys{"kubeconfig": b.kubeconfigOf("bisectd"), "pod_template": restricted, "slots": 2})
	if found := b.ended(id); len(found.Culprits) != 1 || found.Culprits[0].Suspects[0] != culprit {
		t.Errorf("want %s, got %+v", culprit, found)
	}
	b.expectNothingLeft()

	repo := servertest.Call[keys](b.server, "GET", "/jobs/job", nil)["repo"]
	b.expectRefusal(keys{"repo": repo, "kubeconfig": b.kubeconfigOf("default")}, "may not create jobs")
	b.expectRefusal(keys{"repo": repo, "namespace": b.namespace + "-absent"}, "has no namespace")
	b.expectRefusal(keys{"repo": repo, "pod_template": keys{"spec": keys{"containers": []keys{{"volumeMounts": []keys{{"name": "absent", "mountPath": "/data"}}}}}}}, "volumeMounts[0].name")
}
