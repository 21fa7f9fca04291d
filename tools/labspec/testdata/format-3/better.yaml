baseline: old.md
candidate: new.md
scenarios: scenarios/
rubric:
  min: 0
  max: 3
  dimensions: [{id: defect_discovery, asks: How many of the defects in the ground truth does it find?}]
