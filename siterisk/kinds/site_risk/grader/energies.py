"""The high energies that kill on sites, each with the direct control to check."""

CONTROLS = {
    "height": "guard rails, covers and tie-off",
    "falling object": "toe boards, nets, tethers and the exclusion zone below",
    "suspended load": "the rigging and the exclusion zone under the lift",
    "moving plant": "the barriers between people and plant",
    "machinery": "machine guards and lock-out",
    "electricity": "isolation, lock-out and clearance from lines",
    "excavation": "the shoring or battering",
    "collapse": "props, ties and bracing",
    "fire": "the separation of fuel from flames and sparks",
    "pressure": "depressurising, restraints and the exclusion zone",
    "bad air": "gas testing and ventilation",
    "water": "barriers and life jackets",
}
ENERGIES = list(CONTROLS)
