{{ .Files.Get "generated/crds.yaml" }}
