package kube

import (
	"context"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bisectd/internal/runner/remote"
)

// Whoever has an attempt's ticket before its pod can read the tree and the job's variables, and report
// the run. Many may read pods, so the ticket goes into a Secret, which the cluster deletes with the Job.

// start creates a Job and its Secret, unless they exist.
func (c *cluster) start(ctx context.Context, job *batchv1.Job) error {
	hidden, err := c.keepsSecrets(ctx)
	if err != nil {
		return c.failed("ask for bisectd's rights", err)
	}
	var secret *corev1.Secret
	if hidden {
		secret = moveTicket(job)
	}
	made, err := c.create(ctx, job, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		made, err = c.get(ctx, job.Name)
	}
	if err != nil {
		return c.failed("create the Job", err)
	}
	if secret == nil {
		return nil
	}
	// The pod's containers wait for it.
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: batchv1.SchemeGroupVersion.String(), Kind: "Job", Name: made.Name, UID: made.UID}}
	err = c.core.Post().Namespace(c.namespace).Resource("secrets").Timeout(requestTimeout).Body(secret).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return c.failed("create the Secret with the pod's ticket", err)
	}
	return nil
}

// keepsSecrets says that bisectd may create them. A no is asked again, since the right may be given meanwhile.
func (c *cluster) keepsSecrets(ctx context.Context) (bool, error) {
	if c.makesSecrets.Load() {
		return true, nil
	}
	allowed, err := c.may(ctx, "create", "", "secrets")
	if allowed {
		c.makesSecrets.Store(true)
	}
	return allowed, err
}

// moveTicket takes the ticket out of a Job, and returns the Secret from which its containers then get it.
func moveTicket(job *batchv1.Job) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: job.Name, Labels: job.Labels}, Immutable: new(true)}
	source := &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: secret.Name}, Key: remote.TicketVariable}
	spec := job.Spec.Template.Spec
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for i, variable := range container.Env {
			if variable.Name == remote.TicketVariable && variable.Value != "" {
				secret.StringData = map[string]string{source.Key: variable.Value}
				container.Env[i] = corev1.EnvVar{Name: variable.Name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: source}}
			}
		}
	}
	return secret
}
