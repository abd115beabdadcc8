package health

// This file has the words that custom resources use for their states. It names no vendor and no kind.

import (
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"
)

func wordSet(text string) sets.Set[string] { return sets.New(strings.Fields(text)...) }

var (
	// badWords tell of an error.
	badWords = wordSet(`aborted backoff broken canceled cancelled conflict conflicted crash crashed critical degraded denied err error errored
		errors exceeded expired evicted fail failed failing failure failures fatal faulted forbidden infeasible invalid killed lost misconfigured missing
		noncompliant offline red refused rejected stalled timeout unable unauthorized unavailable unhealthy unreachable
		unrecoverable unschedulable unsupported`)
	// busyWords tell of work that is under way or yet to begin.
	busyWords = wordSet(`applying awaiting bootstrapping building configuring creating deleting deploying finalising finalizing
		init initialising initializing inprogress installing issuing launching migrating modifying new pausing pending preparing
		processing progress progressing promoting provisioning queued rebalancing reconciling recovering resizing restarting
		restoring resuming retrying rolling scaling scheduling starting stopping submitted syncing terminating unready updating
		upgrading wait waiting yellow`)
	// pausedWords tell of a halt that somebody asked for.
	pausedWords = wordSet(`halted hibernated hibernating paused stopped suspended`)
	// goodWords tell that what was asked for is there.
	goodWords = wordSet(`accepted active admitted applied attached available bound complete completed compliant configured
		connected created deployed discovered done enabled established finished green healthy installed issued ok online passed programmed
		provisioned published ready reconciled registered resolved running succeeded success successful synced synchronized valid
		validated verified`)

	// summaries are the conditions that speak for the whole object.
	summaries = wordSet(`Ready Available Healthy Succeeded Complete Completed`)
	// vital conditions count when they are not True even beside a summary that is, as do those that end in vitalWords.
	vital      = wordSet(`Accepted Available Healthy Programmed Ready Reconciled ResolvedRefs Succeeded Valid`)
	vitalWords = wordSet(`healthy installed succeeded success synced`)
	// verdicts are the conditions that are Unknown while work goes on, so that False is a failure.
	verdicts = wordSet(`Accepted Admitted ResolvedRefs Succeeded Valid`)
	// endings are the conditions that say that a run is over, and leave it to their reason to say how it went.
	endings = wordSet(`Complete Completed Finished`)
	// phaseFields are the fields of a status that hold its state in a word, and phaseEndings end the names of more.
	phaseFields  = wordSet(`phase state status health`)
	phaseEndings = wordSet(`phase state status health result outcome verdict`)
	// warningWords are short of health in a phase, though not in a condition, where they mark a mere hint.
	warningWords = wordSet(`warn warning`)
	// finalWords say in a phase that a run is over, so that a part which failed on the way no longer counts.
	finalWords = wordSet(`complete completed done finished succeeded success successful`)
	// summarySwitches are the booleans that speak for the whole object.
	summarySwitches = wordSet(`ready healthy readyToUse isReady isHealthy`)
	// settingWords mark a boolean that repeats a setting, and so is no verdict.
	settingWords = wordSet(`allow allowed default disabled enable enabled use`)
	// remarkFields explain a verdict, and so show that there is one.
	remarkFields = wordSet(`message reason`)
	// errorWords name the fields that hold what went wrong.
	errorWords = wordSet(`err error errors failure failures`)
	// labelEndings end the names of fields whose text is a name or a time, whatever its words.
	labelEndings = wordSet(`at class id ids image name names namespace policy ref time timestamp type url version`)
	// notNow begin the names of fields that hold another state than the present one.
	notNow = wordSet(`desired expected history last old past previous recent requested spec target template`)
	// pauseFields are the switches of a spec that halt its controller.
	pauseFields = []string{"suspend", "suspended", "pause", "paused"}
	// nestedLists are the lists of a status whose items have conditions of their own, as in Gateway API.
	nestedLists = []string{"parents", "ancestors", "listeners"}
	// wantedFields are the fields of a spec that ask for a number of members, and the others count them in a status.
	wantedFields    = []string{"replicas", "instances"}
	availableFields = []string{"availableReplicas", "readyReplicas", "readyInstances", "readyMembers"}
	updatedFields   = []string{"updatedReplicas", "updatedReadyReplicas", "upToDateReplicas"}
	// memberWords, roles and fillerWords make up the names of other counts.
	memberWords = wordSet(`brokers instances machines members nodes pods replicas servers shards tasks workers`)
	fillerWords = wordSet(`count num number of scheduled size status`)
	roles       = map[string]role{
		"desired": wantedMembers, "expected": wantedMembers, "total": wantedMembers,
		"available": readyMembers, "healthy": readyMembers, "ready": readyMembers, "updated": updatedMembers,
	}
)

// A role says which members a count is of.
type role uint8

const (
	existingMembers role = iota
	wantedMembers
	readyMembers
	updatedMembers
)

// words splits CamelCase, snake_case and sentences into words in lower case. A prefix such as "a.io/" is dropped.
func words(text string) []string {
	if prefix, rest, found := strings.Cut(text, "/"); found && !strings.Contains(prefix, " ") {
		text = rest
	}
	var spaced strings.Builder
	runes := []rune(text)
	for i, r := range runes {
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(runes[i-1]) || i+1 < len(runes) && unicode.IsLower(runes[i+1])) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

// meaning gives the state that a phase, a reason or a condition's type names, or Unknown.
func meaning(text string) State {
	all := words(text)
	negated := isNegated(all)
	switch bad, good := slices.ContainsFunc(all, badWords.Has), slices.ContainsFunc(all, goodWords.Has); {
	case negated && bad:
		return Unknown
	case slices.Contains(all, "out") && slices.Contains(all, "sync"):
		return Progressing
	case negated && good:
		return Progressing
	case negated:
		return Unknown
	case bad:
		return Failed
	case slices.ContainsFunc(all, pausedWords.Has):
		return Suspended
	case len(all) > 0 && goodWords.Has(all[len(all)-1]) && !slices.Contains(all, "waiting"): // as in ProvisioningSucceeded
		return Healthy
	case slices.ContainsFunc(all, busyWords.Has):
		return Progressing
	case good:
		return Healthy
	}
	return Unknown
}

func isNegated(all []string) bool {
	return slices.ContainsFunc(all, func(word string) bool { return word == "not" || word == "no" || word == "non" || word == "partially" })
}
