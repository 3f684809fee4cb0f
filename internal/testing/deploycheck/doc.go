// Package deploycheck checks each way of shipping autoclaw: go install, the Debian package,
// the container image and the Kubernetes examples. The checks are behind the build tag
// "slow", and .ci/slow runs them.
package deploycheck
