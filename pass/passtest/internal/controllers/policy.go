package controllers

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

// A recount is when a quota's usage was last counted, and what it was.
type recount struct {
	at     time.Time
	status corev1.ResourceQuotaStatus
}

const recountPeriod = 5 * time.Minute

// recountQuota leaves the charge for a failed request standing, until the real usage changes or the period is over.
func recountQuota(c *client, quota *corev1.ResourceQuota) bool {
	status, last := apiserver.QuotaStatus(c.store, quota), c.recounts[quota.UID]
	settled := same(status, quota.Status)
	if !settled && same(status, last.status) && !c.reached(last.at.Add(recountPeriod)) {
		return false
	}
	c.recounts[quota.UID] = recount{c.server.Now, status}
	return !settled && update(c, quota, "status", func(q *corev1.ResourceQuota) { q.Status = status })
}

func countBudget(c *client, budget *policyv1.PodDisruptionBudget) bool {
	status := apiserver.BudgetStatus(c.store, budget)
	return !same(status, budget.Status) && update(c, budget, "status", func(b *policyv1.PodDisruptionBudget) { b.Status = status })
}
