"""What each text field of a report holds. Its kind decides how it is redacted."""

from enum import Enum

Kind = Enum("Kind", [
    # Our keywords and the hardware's names. They are never touched.
    "OURS",
    # Worded from other fields. Whatever lies within such a field is of this kind too.
    "WORDED",
    # A sentence of ours that may quote a path, the runtime or another run's error.
    "MESSAGE",
    # The system's word for something, which may hold a path but none of the user's names.
    "SYSTEM",
    # A log. So is every field that is not listed below.
    "FOREIGN",
    # Blanked as a log is, but no sentence takes that over. A group may be named after a user.
    "UNQUOTED",
    "MODEL", "SOURCE", "PYTHON", "EXTENSION", "CACHE", "INPUT", "LAYER", "PROGRAM", "PROPERTY",
    # A model that was saved, with an example that is named after it.
    "SAVED_MODEL",
    # A place in the user's code, and the last part of a folder's path.
    "PLACE", "FOLDER",
    # A sentence of a program's finding. It is worded again, or else treated as a message.
    "HABIT",
    # Names and paths in a syntax that must still parse.
    "ALSO", "ENTRY", "VALUES", "SHAPES", "BY_INPUT", "PROGRAMS", "CHANGES",
    # Redacted with their record, whose other fields say how.
    "BY_RECORD",
])  # fmt: skip

# "facts" stands for the keys of `Evidence.facts`.
FIELDS = {
    Kind.OURS: """
        Report:created,picture Run:failure,samples,letter,began
        Settings:feed,mode,hint,precision,prepare,decode,decoder,camera_format
        Machine:cpu,architecture,os,kernel,python,ovdiag,openvino Program:openvino,plugins
        Program:libraries,runs_as TracedModel:api,cache_miss,outcome Shapes:costliest
        Trace:outcome,library_cores Try:verdict,goal TracedModel:gains_alone
        Device:name,full_name,type,driver,capabilities,pci_address
        Counters:throttled_by,busy_caveat Icd:version Box:distributions,distribution_version
        ModelInfo:weight_type ModelInput:type,shape,layout Layer:type,kernel,precision,shape
        Effective:devices,precision,feed,hint,pci_address,openvino FurtherModel:devices
        Trace:stopped,spans,reach Step:kind Mark:kind TracedInput:type,shape,fed
        Footage:codec,decoder Comparison:metric,verdict,a_name,b_name Estimate:verdict
        Finding:id,status,device,reason,missing Fix:kind Chart:kind,unit Point:tone
        Diagnosis:goal,outcome Evidence:check,series Gap:reason ChainLink:name,status facts:of
        Report:headroom facts:precision,uncounted
        Pixels:resize,stated_by Agreement:kind Settings:pixels,resize,mean,scale facts:frames_of
        Option:id,verdict Plan:options Optimization:only
        Capacity:limit CameraFigures:trouble
        Box:instruction_sets,container,virtual_machine,governor,packages
        Box:npu_libraries,npu_firmware Power:plan,mode
        Card:driver_version VideoDriver:address,broken_link,name,largest,harmful_variables
        Way:decoder,feed Settings:weights Effective:attention,kv_precision
        TracedModel:attention,weight_type,digest ModelInfo:digest Effective:kernels
        TracedModel:largest_output,bound_by
        Conditions:governor,energy_preference,microcode,bios,variables Settings:variables
        Card:kind,address,pci_id,family,driver,node,access,ceiling_file PcieLink:speed,most_speed
    """,
    Kind.WORDED: """
        Report:findings,chain Diagnosis:verdict,detail,advice,charts Evidence:findings Plan:fix
        Capacity:python
    """,
    Kind.MESSAGE: """
        Machine:no_gpu_reason,listing_error Box:openvino_error,listing_error,survey_error
        Icd:load_error Capacity:decoder_refusal VideoDriver:log,decoder_error,video_error
        Effective:notes,cache_fault Summary:no_counters_reason facts:stopped,unwritable
        Trace:hot_spots_note,unseen
    """,
    Kind.SYSTEM: """
        Settings:device Cell:device Icd:file,library facts:entries,unreadable
        TracedModel:device,asked_device FailedLoad:device Trace:asked_about
    """,
    Kind.UNQUOTED: "Run:log Box:group_names",
    Kind.MODEL: "Settings:model TracedModel:name,replacement FailedLoad:name Answers:model",
    Kind.SAVED_MODEL: "Optimization:saved_model Trace:saved_model",
    Kind.SOURCE: "Settings:source Capacity:sources",
    Kind.PYTHON: "Settings:python",
    Kind.EXTENSION: "Settings:extension",
    Kind.CACHE: "Settings:cache_dir",
    Kind.INPUT: "ModelInput:name TracedInput:name",
    Kind.LAYER: "Layer:name",
    Kind.PROGRAM: "Program:name,script,unit BusyThread:name",
    Kind.FOLDER: "TracedModel:cache_name",
    Kind.PLACE: "HotSpot:where Step:where TracedModel:compiled_at,called_at",
    Kind.PROPERTY: """
        Settings:properties Device:properties TracedModel:properties,asked,on_core,variables
    """,
    Kind.CHANGES: "Try:changes Trace:changes Finding:changes",
    Kind.ALSO: "Settings:also",
    Kind.ENTRY: "Settings:inputs",
    Kind.VALUES: "ModelInput:values",
    Kind.SHAPES: "Settings:shape,data_shape",
    Kind.BY_INPUT: "Settings:layout,input_type",
    Kind.PROGRAMS: "facts:busiest,gpu_users Box:held_programs Capacity:other_programs",
    Kind.BY_RECORD: """
        Report:failure Run:label,error ModelInfo:file Evidence:skipped Gap:text Cell:model,error
    """,
}
KINDS = {
    (record, name): kind
    for kind, listed in FIELDS.items()
    for record, names in (entry.split(":") for entry in listed.split())
    for name in names.split(",")
}
