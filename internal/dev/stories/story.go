package stories

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// A Pass is how the operator keeps its objects.
type Pass string

// The passes.
const (
	Alone    Pass = "alone"          // statefulset.Run
	Kept     Pass = "under a Keeper" // children.Run, with the StatefulSet among the children
	Children Pass = "children"       // children.Run, with no StatefulSet
)

var (
	both         = []Pass{Alone, Kept}
	keptOnly     = []Pass{Kept}
	childrenOnly = []Pass{Children}
)

type story struct {
	name   string
	passes []Pass
	// stops tells it once more with an operator that stops after every write.
	stops bool
	// lastReady tells it once more with an owner that does not store Ready.
	lastReady bool
	// sample makes it a story that is told for every moment of [world.at], and names those for a slow cluster.
	sample []string
	tell   func(*world)
}

func all() []story {
	return slices.Concat(deletionStories(), dataStories(), restoreStories(), podStories(), admissionStories(), neighbourStories(), cacheStories(),
		memberStories())
}

// A Telling is a story with one kind of operator.
type Telling struct {
	Name  string
	Story string
	Pass  Pass
	// Stops says that the operator stops after every write.
	Stops bool

	story     *story
	lastReady bool
}

// Tellings returns every story with each operator that it applies to.
func Tellings() (tellings []Telling) {
	for _, s := range all() {
		for _, p := range s.passes {
			name := s.name + "/" + string(p)
			tellings = append(tellings, Telling{Name: name, Story: s.name, Pass: p, story: &s})
			if s.stops {
				tellings = append(tellings, Telling{Name: name + ", stopping after every write", Story: s.name, Pass: p, story: &s, Stops: true})
			}
			if s.lastReady {
				tellings = append(tellings, Telling{Name: name + ", with LastReady", Story: s.name, Pass: p, story: &s, lastReady: true})
			}
		}
	}
	return tellings
}

// Moments say how often a story is told in which something happens between two calls of the operator.
type Moments string

// The choices, from the quickest to the most thorough.
const (
	Sample Moments = "sample" // for the few moments that the story names
	Writes Moments = "writes" // before and after every write
	Calls  Moments = "calls"  // before and after every read too
)

// Run tells the story, each time on a new cluster.
func (s Telling) Run(t *testing.T, moments Moments, newCluster func(*testing.T) Cluster) {
	tell := func(t *testing.T, moment string) (reached bool) {
		w := newWorld(t, newCluster(t), s.Pass)
		w.stops, w.handsInReady, w.moment, w.atReads = s.Stops, s.lastReady, moment, moments == Calls
		defer w.logOnFailure()
		s.story.tell(w)
		w.requireEnd(s.Story + "/" + string(s.Pass))
		return !w.missedMoment
	}
	switch {
	case s.story.sample == nil:
		tell(t, "")
	case moments != Sample:
		for n, more := 1, true; more; n++ {
			more = n < maxMoments
			t.Run(strconv.Itoa(n), func(t *testing.T) { more = tell(t, strconv.Itoa(n)) })
		}
	default:
		for _, moment := range s.story.sample {
			t.Run(moment, func(t *testing.T) { require.True(t, tell(t, moment), "the moment has not come") })
		}
	}
}

// maxMoments ends a story whose tellings all fail, or are left out by -run.
const maxMoments = 300
