route:
  # Anything that is not marked as a ticket pages, so an unforeseen severity is never lost.
  receiver: page
  group_by: [alertname, model]
  group_wait: 10s
  routes:
    - matchers: ['severity="ticket"']
      receiver: ticket
      repeat_interval: 24h

# Alerts show in Alertmanager's own page until you add an integration, such as pagerduty_configs or
# webhook_configs, to each receiver.
receivers:
  - name: page
  - name: ticket
