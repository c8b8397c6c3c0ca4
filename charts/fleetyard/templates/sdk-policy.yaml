# RBAC lets a game Pod's token patch any GameServer in its namespace. This narrows that to the
# Pod's own, and to the fields that the SDK writes.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleetyard-sdk
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [agones.dev]
        apiVersions: [v1]
        resources: [gameservers]
        operations: [UPDATE]
  matchConditions:
    - name: the-sdk-account
      expression: >-
        request.userInfo.username.startsWith('system:serviceaccount:')
        && request.userInfo.username.endsWith(':{{ .Values.gameservers.serviceAccount.name }}')
  variables:
    {{- range $field := list "labels" "annotations" }}
    - name: {{ $field }}
      expression: "[oldObject, object].map(it, it.metadata.?{{ $field }}.orValue({}))"
    {{- end }}
  validations:
    - message: a game can change only its own GameServer
      reason: Forbidden
      expression: >-
        request.userInfo.username == 'system:serviceaccount:' + request.namespace + ':{{ .Values.gameservers.serviceAccount.name }}'
        && request.userInfo.?extra[?'authentication.kubernetes.io/pod-name'].orValue([]) == [request.name]
    - message: a game can change only the fields that the SDK writes
      reason: Forbidden
      expression: >-
        object.spec == oldObject.spec
        {{- range $field := list "finalizers" "ownerReferences" "generateName" }}
        && object.metadata.?{{ $field }} == oldObject.metadata.?{{ $field }}
        {{- end }}
        {{- range $field := list "address" "addresses" "ports" "nodeName" "eviction" }}
        && object.status.?{{ $field }} == oldObject.status.?{{ $field }}
        {{- end }}
        && variables.labels.all(side, side.all(key,
          key.startsWith('agones.dev/sdk-') || variables.labels[0][?key] == variables.labels[1][?key]))
        && variables.annotations.all(side, side.all(key,
          key.startsWith('agones.dev/sdk-')
          || key in ['agones.dev/last-allocated', 'fleetyard.dev/reason', 'fleetyard.dev/tally-mark', 'fleetyard.dev/tally-cut',
            'fleetyard.dev/last-state', 'fleetyard.dev/initializing-since', 'fleetyard.dev/standing-by-since',
            'fleetyard.dev/match', 'fleetyard.dev/match-progress', 'fleetyard.dev/ended-matches',
            'fleetyard.dev/run-ended', 'fleetyard.dev/run-gone']
          || key in ['fleetyard.dev/served-requests', 'fleetyard.dev/session-id'] && !(key in variables.annotations[1])
          || variables.annotations[0][?key] == variables.annotations[1][?key]))
    - message: a game cannot move its server to that state
      reason: Forbidden
      expression: >-
        object.status.state == oldObject.status.state
        || !(oldObject.status.state in ['Shutdown', 'Unhealthy', 'Error'])
        && object.status.state in ['RequestReady', 'Ready', 'Reserved', 'Allocated', 'Shutdown', 'Unhealthy']
        || oldObject.status.state == 'Allocated' && object.status.state == 'Scheduled'
        && 'fleetyard.dev/run-ended' in variables.annotations[1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleetyard-sdk
spec:
  policyName: fleetyard-sdk
  validationActions: [Deny]
