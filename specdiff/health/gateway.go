package health

// This file judges the kinds of the Gateway API. A condition that it does not list is a remark, and does not count.

import (
	"cmp"
	"slices"
)

var (
	// gatewayGoals are the conditions that have to be True where they are reported, and gatewayFaults must not be.
	gatewayGoals  = wordSet(`Accepted Programmed ResolvedRefs`)
	gatewayFaults = wordSet(`Conflicted PartiallyInvalid`)
	// gatewayDelays are the reasons for which a goal is False while its controller is still at work.
	gatewayDelays = wordSet(`AddressNotAssigned NoResources NotReconciled Pending Waiting`)
)

func accepted(object fields) Status {
	return byGatewayConditions(object.at("status"), object.generation(), "Accepted")
}

func gateway(object fields) Status {
	status := object.at("status")
	verdict := worst{byGatewayConditions(status, object.generation(), "Accepted", "Programmed")}
	for _, listener := range status.list("listeners") {
		verdict.add(part{path: "listener " + listener.text("name")}.locate(byGatewayConditions(listener, object.generation())))
	}
	return verdict.Status
}

// route passes over what a former parent has left in the status, since no controller may be there to remove it.
func route(object fields) Status {
	namespace, wanted := object.at("metadata").text("namespace"), object.at("spec").list("parentRefs")
	reports := slices.DeleteFunc(object.at("status").list("parents"), func(report fields) bool {
		return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(ref fields) bool { return isAbout(report, ref, namespace) })
	})
	verdict := worst{byReports(reports, "parentRef", object.generation())}
	for _, ref := range wanted {
		if !slices.ContainsFunc(reports, func(report fields) bool { return isAbout(report, ref, namespace) }) {
			verdict.add(progressing("Pending", "its parent %s has not reported on it", ref.text("name")))
		}
	}
	return verdict.Status
}

// isAbout reports whether an item of status.parents answers one of spec.parentRefs. One that names no section or
// port answers for all of them.
func isAbout(report, ref fields, namespace string) bool {
	stated := report.at("parentRef")
	same := func(name, unset string) bool {
		return cmp.Or(stated.text(name), unset) == cmp.Or(ref.text(name), unset)
	}
	section, port := stated.text("sectionName"), portOf(stated)
	return same("name", "") && same("namespace", namespace) && same("kind", "Gateway") &&
		(section == "" || same("sectionName", section)) && (port == 0 || cmp.Or(portOf(ref), port) == port)
}

func portOf(ref fields) int64 {
	port, _ := ref.number("port")
	return port
}

func policy(object fields) Status {
	return byReports(object.at("status").list("ancestors"), "ancestorRef", object.generation())
}

// byReports judges an object on which each gateway reports for itself.
func byReports(reports []fields, refField string, generation int64) Status {
	if len(reports) == 0 {
		return Status{Progressing, "Pending", "no gateway has reported on it"}
	}
	var verdict worst
	for _, report := range reports {
		from := part{path: "the report of " + cmp.Or(report.at(refField).text("name"), "a gateway")}
		verdict.add(from.locate(byGatewayConditions(report, generation, "Accepted")))
	}
	return verdict.Status
}

func byGatewayConditions(status fields, generation int64, required ...string) Status {
	all := conditionsOf(status)
	// A route that falls back to its last good rules keeps Accepted at their generation, so this comes first.
	for _, c := range all {
		if gatewayFaults.Has(c.name) && c.isTrue() && !c.olderThan(generation) {
			return c.as(Failed)
		}
	}
	var verdict worst
	for _, c := range all {
		switch {
		case !gatewayGoals.Has(c.name):
		case c.olderThan(generation):
			return notObserved(generation)
		case c.isTrue():
			verdict.add(c.as(Healthy))
		case c.isFalse() && !gatewayDelays.Has(c.reason):
			verdict.add(c.as(Failed))
		default:
			verdict.add(c.as(Progressing))
		}
	}
	for _, name := range required {
		if all.find(name).status == "" {
			verdict.add(progressing("Pending", "it has no condition %s yet", name))
		}
	}
	return verdict.Status
}
