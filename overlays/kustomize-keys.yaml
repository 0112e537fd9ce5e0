# The keys that kustomize 5.8.1 reads, from the JSON tags in its api/types and api/internal/builtins. Go's decoder
# takes a key in any letter case. lbfix follows these, and holds fixes back wherever it meets another.
#
# A key holds a record, `text` (any scalar), a `map` of the user's own keys, or `any` value, which is not looked into.
# Brackets make a list of that. `A|B` is either.
Kustomization:
  apiVersion: text
  kind: text
  metadata: any
  resources: [text]
  bases: [text]
  components: [text]
  crds: [text]
  configurations: [text]
  openapi: Schema
  configMapGenerator: [Generator]
  secretGenerator: [Generator]
  generatorOptions: GeneratorOptions
  helmGlobals: HelmGlobals
  helmCharts: [HelmChart]
  helmChartInflationGenerator: [any]
  generators: [text]
  transformers: [text]
  validators: [text]
  patchesStrategicMerge: [text]
  patchesJson6902: [Patch]
  # Before version 3 these were paths.
  patches: [Patch|text]
  namespace: text
  namePrefix: text
  nameSuffix: text
  labels: [Labels]
  commonLabels: map
  commonAnnotations: map
  replicas: [Replicas]
  images: [Image]
  imageTags: [Image]
  replacements: [Replacement]
  vars: [Var]
  buildMetadata: [text]
  sortOptions: any

# The config of any builtin generator or transformer that lbfix follows.
Builtin:
  apiVersion: text
  kind: text
  metadata: Metadata
  name: text
  namespace: text
  behavior: text
  type: text
  literals: [text]
  files: [text]
  envs: [text]
  env: text
  options: BuiltinOptions
  path: text
  paths: [text]
  patch: text
  patches: text
  jsonOp: text
  target: Selector
  fieldSpecs: [FieldSpec]
  unsetOnly: text
  setRoleBindingSubjects: text
  prefix: text
  suffix: text
  labels: map
  annotations: map
  replica: Replicas
  imageTag: Image
  replacements: [Replacement]
  sortOptions: any

# A file of `configurations`.
Configuration:
  namespace: [FieldSpec]
  namePrefix: [FieldSpec]
  nameSuffix: [FieldSpec]
  labels: [FieldSpec]
  commonLabels: [FieldSpec]
  templateLabels: [FieldSpec]
  volumeClaimTemplateLabels: [FieldSpec]
  commonAnnotations: [FieldSpec]
  nameReference: [NameReference]
  varReference: [FieldSpec]
  images: [FieldSpec]
  replicas: [FieldSpec]

BuiltinOptions:
  {allowNameChange: text, allowKindChange: text, labels: map, annotations: map, disableNameSuffixHash: text, immutable: text}
FieldOptions: {delimiter: text, index: text, create: text}
FieldReference: {fieldPath: text}
FieldSpec: {group: text, version: text, kind: text, path: text, create: text}
Generator:
  {name: text, namespace: text, behavior: text, type: text, literals: [text], files: [text], envs: [text], env: text,
   options: GeneratorOptions}
GeneratorOptions: {labels: map, annotations: map, disableNameSuffixHash: text, immutable: text}
HelmChart:
  {name: text, version: text, repo: text, releaseName: text, namespace: text, additionalValuesFiles: any, valuesFile: any,
   valuesInline: any, valuesMerge: any, includeCRDs: any, skipHooks: any, skipTests: any, apiVersions: any,
   kubeVersion: any, nameTemplate: any, debug: any, devel: any}
HelmGlobals: {chartHome: text, configHome: text}
Image: {name: text, newName: text, newTag: text, tagSuffix: text, digest: text}
Labels: {pairs: map, includeSelectors: text, includeTemplates: text, includeVolumeClaimTemplates: text, fields: [FieldSpec]}
Metadata: {name: text, namespace: text, labels: map, annotations: map}
NameReference: {group: text, version: text, kind: text, fieldSpecs: [FieldSpec]}
ObjectReference: {apiVersion: text, group: text, version: text, kind: text, name: text, namespace: text}
Patch: {path: text, patch: text, target: Selector, options: PatchOptions}
PatchOptions: {allowNameChange: text, allowKindChange: text}
Replacement: {path: text, source: Source, sourceValue: text, targets: [ReplacementTarget]}
ReplacementTarget: {select: Selector, reject: [Selector], fieldPaths: [text], options: FieldOptions}
Replicas: {name: text, count: text}
Schema: {path: text, version: text}
Selector: {group: text, version: text, kind: text, name: text, namespace: text, labelSelector: text, annotationSelector: text}
Source: {group: text, version: text, kind: text, name: text, namespace: text, fieldPath: text, options: FieldOptions}
Var: {name: text, objref: ObjectReference, fieldref: FieldReference}
