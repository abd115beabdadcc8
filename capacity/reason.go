package capacity

// Reason says why a node was judged as it was, in a word fit for an Event or a Condition.
type Reason string

// Why [Calculator.Observe] or [Calculator.CheckDrift] passed over a node.
const (
	ReasonOtherProvider Reason = "OtherProvider" // the NodeFilter turned it down
	ReasonNotReady      Reason = "NotReady"      // early status can lack the reservations
	ReasonNotRegistered Reason = "NotRegistered" // its provider has yet to match it with a machine
	ReasonZeroCapacity  Reason = "ZeroCapacity"  // the kubelet could not read the machine
)

// What [Calculator.Observe] made of a node's sizes.
const (
	ReasonLearned               Reason = "Learned"               // predictions change
	ReasonNothingNew            Reason = "NothingNew"            // a reading as small was known
	ReasonImplausibleMemory     Reason = "ImplausibleMemory"     // passed over: this is not the machine described
	ReasonUnadvertisedHugePages Reason = "UnadvertisedHugePages" // passed over: add them to Machine.Advertised
	ReasonImplausibleDisk       Reason = "ImplausibleDisk"       // only its memory was recorded
)

// What [Calculator.CheckDrift] found. The first that applies is given.
const (
	ReasonOverstated  Reason = "Overstated"  // the node holds less of something than predicted
	ReasonMisdeclared Reason = "Misdeclared" // it holds enough, but its kubelet is not as declared
	ReasonUnderstated Reason = "Understated" // it holds more, as is usual after an estimate
	ReasonExact       Reason = "Exact"       // it holds what was predicted
)

// What [Prediction.Fit] or [FitNode] found. The first that applies is given.
const (
	ReasonInsufficient Reason = "Insufficient" // some resource is short
	ReasonRoomUnknown  Reason = "RoomUnknown"  // none is known to be, but one has no figure
	ReasonFits         Reason = "Fits"         // there is room for all the pods
)
