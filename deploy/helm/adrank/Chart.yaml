apiVersion: v2
name: adrank
description: Ranks ads by revenue and hide rate, and discounts accidental clicks
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.27.0-0'
