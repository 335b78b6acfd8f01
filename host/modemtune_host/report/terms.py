"""What the pages' words mean, for a reader who was sent a page and has no manual."""

LINK_TERMS = (
    "A scheme is one way to send a packet, and a policy is a rule for choosing schemes."
    " Goodput is the bits delivered over the seconds spent."
)
IRSA_TERMS = (
    "A strategy is K, the packets that each source sends in a frame (or L, the number of sources"
    " that send), with a mix of replicas: 0.75x^2 + 0.25x^3 sends 75% of packets twice and 25%"
    " three times. Utility is a frame's score: unless the scenario sets another, the mean over"
    " sources of ln(1 + packets decoded)."
)
