# Deleting a Fleet in the foreground has the garbage collector delete its sets at once, and their matches with them.
# The sets of a Fleet with drain-on-delete are therefore left to Fleetyard, which deletes each once it is empty.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: fleetyard-drain
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
        - {key: fleetyard.dev/drains, operator: Exists}
    resourceRules:
      - apiGroups: [agones.dev]
        apiVersions: [v1]
        resources: [gameserversets]
        operations: [DELETE]
  validations:
    - message: its Fleet has fleetyard.dev/drain-on-delete, so its matches must end first; remove that annotation to end them
      reason: Forbidden
      expression: >-
        request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:fleetyard'
        || has(namespaceObject.metadata.deletionTimestamp)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: fleetyard-drain
spec:
  policyName: fleetyard-drain
  validationActions: [Deny]
