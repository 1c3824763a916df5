alias: A wave toggles the lamp
triggers:
  - trigger: mqtt
    topic: handflow/handflow/lounge/gesture
    value_template: "{{ value_json.label }}"
    payload: wave
actions:
  - action: light.toggle
    target:
      entity_id: light.lounge_lamp
