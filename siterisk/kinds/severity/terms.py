"""The words for the steps of a scale of each size."""

TERMS = {
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "medium", "high"],
    5: ["very low", "low", "medium", "high", "very high"],
    6: ["very low", "low", "medium", "high", "very high", "extreme"],
}
