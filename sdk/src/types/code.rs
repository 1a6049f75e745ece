/// Declares each code once, with its spelling and whether it marks wrong usage.
macro_rules! codes {
    ($($kind:ident { $($(#[$doc:meta])* $name:ident = $text:literal,)* })*) => {
        /// The stable, machine-readable name of a failure.
        ///
        /// Spellings, mixed case included, are those of AgentTool's own tools.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($($(#[$doc])* $name,)*)*
        }

        impl Code {
            /// The code as it appears in messages and JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $($(Self::$name => $text,)*)*
                }
            }

            /// Whether the caller asked for something malformed, so that trying again cannot help.
            pub fn is_usage(self) -> bool {
                match self {
                    $($(Self::$name)|* => matches!(Kind::$kind, Kind::Usage),)*
                }
            }
        }
    };
}

enum Kind {
    Usage,
    Failure,
}

codes! {
    Usage {
        /// The command is not known.
        InvalidCommand = "INVALID_COMMAND",
        /// An option is not known, or does not go with another.
        InvalidOption = "INVALID_OPTION",
        /// An option's value is malformed.
        InvalidOptionValue = "INVALID_OPTION_VALUE",
        /// An option was given twice.
        DuplicateOption = "DUPLICATE_OPTION",
        /// An option was given without its value.
        MissingOptionValue = "MISSING_OPTION_VALUE",
        /// No notes folder was named.
        MissingDirectory = "MISSING_DIRECTORY",
        /// The output format is not known.
        InvalidFormat = "INVALID_FORMAT",
        /// A digest is not 64 lower-case hex digits.
        InvalidExpectedHash = "INVALID_EXPECTED_HASH",
        /// The host is not known.
        InvalidHarness = "INVALID_HARNESS",
        /// The choice of slots to write is not known.
        InvalidWriteMode = "INVALID_WRITE_MODE",
        /// The way to deliver is not known.
        InvalidTransport = "INVALID_TRANSPORT",
        /// A path cannot be written into a settings file.
        InvalidPath = "INVALID_PATH",
        /// This host's hook cannot be set up on this system.
        UnsupportedHookPlatform = "UNSUPPORTED_HOOK_PLATFORM",
        /// Text was expected on a pipe, and input is a terminal.
        StdinRequired = "STDIN_REQUIRED",
        /// This shows or asks for a secret, and there is no terminal.
        TerminalRequired = "TERMINAL_REQUIRED",
        /// The input is not the JSON that the command takes.
        InvalidJson = "INVALID_JSON",
        /// The input is over its limit.
        StdinTooLarge = "STDIN_TOO_LARGE",
        /// The input is not text.
        InvalidUtf8 = "INVALID_UTF8",
        /// The origin is missing or not a plain HTTPS origin.
        InvalidOrigin = "INVALID_ORIGIN",
        /// The project id is missing or not a UUID.
        InvalidProject = "INVALID_PROJECT",
        /// The identity id is missing or not a UUID.
        InvalidIdentity = "INVALID_IDENTITY",
        /// The authentication mode is not known.
        InvalidAuthentication = "INVALID_AUTHENTICATION",
        /// A hosted read was asked for without a place to find the credential.
        CredentialSourceRequired = "EXPLICIT_CREDENTIAL_ENV_REQUIRED",
        /// An agent's name is missing or malformed.
        InvalidAgentName = "INVALID_AGENT_NAME",
        /// No journal or relay was named, and the project has no binding.
        MissingJournal = "MISSING_JOURNAL",
    }
    Failure {
        /// An input file cannot be read.
        InputUnavailable = "INPUT_UNAVAILABLE",
        /// The notes folder does not exist.
        MissingRoot = "missing_root",
        /// The notes folder is not a private directory.
        UnsafeRoot = "unsafe_root",
        /// The manifest cannot be read as text.
        ManifestUnavailable = "manifest_unavailable",
        /// The manifest breaks a rule of its format.
        InvalidManifest = "invalid_manifest",
        /// Something is already where the new folder would go.
        AlreadyExists = "already_exists",
        /// The new folder's parent does not exist.
        ParentUnavailable = "parent_unavailable",
        /// The new folder could not be made.
        InitFailed = "init_failed",
        /// The new folder was made but has no manifest.
        InitIncomplete = "init_incomplete",
        /// A file could not be written, and is as it was.
        WriteFailed = "write_failed",
        /// A file may or may not have been replaced.
        WriteUncertain = "write_uncertain",
        /// Another writer holds the lock.
        WriteLocked = "write_locked",
        /// The note is not the one that the writer last read.
        WriteConflict = "write_conflict",
        /// The text cannot be a handoff.
        InvalidHandoff = "invalid_handoff",
        /// The text cannot be the memory note.
        InvalidMemory = "invalid_memory",
        /// The handoff's file is not safe to replace.
        UnsafeHandoff = "unsafe_handoff",
        /// The memory note's file is not safe to replace.
        UnsafeMemory = "unsafe_memory",
        /// The text holds something shaped like a secret.
        SecretRefused = "secret_refused",
        /// The note cannot be shown as text.
        NoteUnavailable = "note_unavailable",
        /// The history has no such version, or cannot be read.
        HistoryUnavailable = "history_unavailable",
        /// The editor did not run to a good end.
        EditorFailed = "editor_failed",
        /// An MCP tool was called with the wrong arguments.
        BadToolArguments = "request_failed",
        /// The bindings file cannot be used.
        InvalidBindings = "invalid_bindings",
        /// The project has no binding, or already has one.
        BindingMismatch = "binding_mismatch",
        /// A host's settings file cannot be edited safely.
        InvalidHostSettings = "invalid_host_settings",
        /// The credential is absent or malformed.
        CredentialUnavailable = "CREDENTIAL_UNAVAILABLE",
        /// A grant was asked for, but the credential is not a grant token.
        InvalidGrantCredential = "INVALID_GRANT_CREDENTIAL",
        /// The connection, the certificate or the body's framing failed.
        RequestFailed = "REQUEST_FAILED",
        /// The deadline passed.
        RequestTimeout = "REQUEST_TIMEOUT",
        /// The server answered with a redirect.
        RedirectRefused = "REDIRECT_REFUSED",
        /// The server refused a read; see [`Error::status`](crate::Error::status).
        RemoteReadRefused = "REMOTE_READ_REFUSED",
        /// The reply has the wrong media type.
        InvalidResponseType = "INVALID_RESPONSE_TYPE",
        /// The reply is over its size limit.
        ResponseTooLarge = "RESPONSE_TOO_LARGE",
        /// The reply holds the credential.
        CredentialReflection = "CREDENTIAL_REFLECTION",
        /// The reply is not strict JSON.
        InvalidResponseJson = "INVALID_RESPONSE_JSON",
        /// The reply has the wrong format or members.
        InvalidResponseSchema = "INVALID_RESPONSE_SCHEMA",
        /// The reply is for another project or identity.
        ResponseSubjectMismatch = "RESPONSE_SUBJECT_MISMATCH",
        /// The reply claims another scope.
        ResponseScopeMismatch = "RESPONSE_SCOPE_MISMATCH",
        /// The reply claims other limits.
        InvalidResponseBounds = "INVALID_RESPONSE_BOUNDS",
        /// The reply's time is too far from this machine's.
        ResponseNotFresh = "RESPONSE_NOT_FRESH",
        /// The reply's grant is malformed or out of date.
        InvalidResponseAuthorization = "INVALID_RESPONSE_AUTHORIZATION",
        /// The reply's grant is for another request.
        ResponseAuthorizationMismatch = "RESPONSE_AUTHORIZATION_MISMATCH",
        /// A record in the reply fails its checks.
        InvalidResponseRecord = "INVALID_RESPONSE_RECORD",
        /// An omission in the reply fails its checks.
        InvalidResponseOmission = "INVALID_RESPONSE_OMISSION",
        /// The reply's byte total is wrong.
        InvalidResponseBudget = "INVALID_RESPONSE_BUDGET",
        /// A recovery phrase has a wrong word, length or checksum.
        InvalidPhrase = "invalid_phrase",
        /// A key, nonce, signature or text to sign is malformed or out of range.
        InvalidKeyInput = "invalid_key_input",
        /// A signature does not verify.
        InvalidSignature = "invalid_signature",
        /// A ciphertext does not open with this key, or is not text.
        DecryptionFailed = "decryption_failed",
        /// No proof of work was found within the limit.
        ProofOfWorkFailed = "proof_of_work_failed",
        /// The server refused a request; see [`Error::refusal`](crate::Error::refusal).
        RemoteRefused = "REMOTE_REFUSED",
        /// A request breaks one of the server's limits, and was not sent.
        InvalidRequest = "INVALID_REQUEST",
        /// A model provider refused a request, or reported an error in its stream.
        ProviderRefused = "PROVIDER_REFUSED",
        /// The server did not confirm the wake profile that was asked for.
        WakeProfileMismatch = "WAKE_PROFILE_MISMATCH",
        /// A vault value that should be encrypted is not.
        NotEncrypted = "not_encrypted",
        /// No identity, or more than one, fits the key or credential.
        IdentityUnresolved = "IDENTITY_UNRESOLVED",
        /// The keyring is absent, locked or silent.
        KeyringUnavailable = "keyring_unavailable",
        /// The sealed file is damaged, or its passphrase is wrong or absent.
        SealedFileUnavailable = "sealed_file_unavailable",
        /// A key of that name is already stored.
        KeyExists = "key_exists",
        /// No key of that name is stored, or the passphrase is not its own.
        KeyUnavailable = "key_unavailable",
        /// The project is not logged in with the kind of credential that this needs.
        NotLoggedIn = "not_logged_in",
        /// The JSON is outside what AFTERGLOW accepts.
        Canonical = "canonical_error",
        /// A capsule, or what one is to be made from, breaks a rule.
        Capsule = "capsule_error",
        /// A lens breaks a rule, or is not its capsule's.
        Lens = "lens_error",
        /// A fact's source is not known.
        HandoffFact = "handoff_fact_error",
        /// A Wake Thread input is malformed.
        InvalidInput = "invalid_input",
        /// An offer is not as it was made.
        InvalidOffer = "invalid_offer",
        /// A receipt is not as it was made, or answers before its offer.
        InvalidReceipt = "invalid_receipt",
        /// A response's branch does not fit its choice.
        InvalidChoice = "invalid_choice",
        /// It is too late to carry or fork the offer.
        OfferExpired = "offer_expired",
        /// An offer cannot follow that receipt.
        InvalidParent = "invalid_parent",
        /// The receipts do not form a chain.
        ChainInvalid = "chain_invalid",
        /// The snapshot file cannot be read.
        SnapshotUnavailable = "SNAPSHOT_UNAVAILABLE",
        /// The snapshot is not as it was saved.
        SnapshotDamaged = "SNAPSHOT_DAMAGED",
        /// The snapshot is of another origin, project or identity.
        SnapshotMismatch = "SNAPSHOT_MISMATCH",
        /// The snapshot is older than allowed, or dated in the future.
        SnapshotTooOld = "SNAPSHOT_TOO_OLD",
        /// A collection's id is malformed.
        InvalidCollectionId = "invalid_collection_id",
        /// A collection's definition breaks a rule.
        InvalidCollection = "invalid_collection",
        /// The collection exists with another definition.
        CollectionConflict = "collection_conflict",
        /// The store has no such collection.
        CollectionNotFound = "collection_not_found",
        /// A limit or a policy number is out of range.
        InvalidNumber = "invalid_number",
        /// More results were asked for than one call gives.
        LimitExceeded = "limit_exceeded",
        /// The content is over the collection's or the store's limit.
        ContentTooLarge = "content_too_large",
        /// A media type is malformed.
        InvalidMediaType = "invalid_media_type",
        /// The collection does not take this media type.
        MediaTypeNotAllowed = "media_type_not_allowed",
        /// A record's metadata or a filter is not JSON that the store takes.
        InvalidMetadata = "invalid_json",
        /// A record's time is not RFC 3339.
        InvalidDate = "invalid_date",
        /// The file cannot be added.
        InvalidFile = "invalid_file",
        /// A record's id is malformed.
        InvalidRecordId = "invalid_record_id",
        /// A request to the store breaks a limit.
        InvalidRecordRequest = "invalid_request",
        /// The store has no such record.
        RecordNotFound = "record_not_found",
        /// The record was forgotten.
        RecordTombstoned = "record_tombstoned",
        /// The record to supersede does not exist.
        SupersededRecordNotFound = "superseded_record_not_found",
        /// The record to supersede is in another collection.
        SupersededRecordCollectionMismatch = "superseded_record_collection_mismatch",
        /// A record's content is missing.
        BlobNotFound = "blob_not_found",
        /// A record's content does not match its digest.
        BlobIntegrity = "blob_integrity_error",
        /// A cursor is malformed, or belongs to another feed.
        InvalidCursor = "invalid_cursor",
        /// A query asks for more than local consistency.
        UnsupportedConsistency = "unsupported_consistency",
        /// The store belongs to another node.
        NodeIdConflict = "node_id_conflict",
        /// The store's feed id is malformed.
        InvalidFeedId = "invalid_feed_id",
        /// The record store is absent or not private.
        StoreUnavailable = "store_unavailable",
        /// The file is damaged, or is not a database.
        DatabaseDamaged = "database_damaged",
        /// The database could not be read or written.
        DatabaseFailed = "database_failed",
        /// The file is not a private journal.
        JournalUnavailable = "journal_unavailable",
        /// A message is empty or too large.
        InvalidMessage = "invalid_message",
        /// The relay rejected the agent's token, or wants its own secret.
        AuthFailed = "AUTH_FAILED",
        /// One of the relay's shared limits is reached.
        RateLimited = "RATE_LIMITED",
        /// The relay already has an agent of that name.
        NameInUse = "NAME_COLLISION_ACTIVE",
        /// Another watcher has this mailbox and session.
        AlreadyWatching = "already_watching",
        /// The program that was to pass a wake on failed.
        WakeUndelivered = "wake_undelivered",
        /// The journal has no such task.
        TaskNotFound = "task_not_found",
        /// A task, or a change to one, is incomplete or over a limit.
        InvalidTask = "invalid_task",
        /// A task's path is outside the project, or is a pattern.
        InvalidTaskPath = "invalid_task_path",
        /// Another agent has a live claim on the task.
        TaskClaimed = "task_claimed",
        /// Another agent's lease has run out, and must be taken over explicitly.
        LeaseExpired = "lease_expired",
        /// Another task's live claim holds one of the paths.
        PathsOverlap = "paths_overlap",
        /// A dependency stands in the way.
        TaskBlocked = "task_blocked",
        /// A task would wait for itself.
        DependencyCycle = "dependency_cycle",
        /// The agent does not hold the task's claim.
        NotHolder = "not_holder",
        /// An agent cannot review its own work.
        SelfReview = "self_review",
        /// The task has no offer waiting for this agent.
        NoOffer = "no_offer",
        /// The task is not in a state that allows this.
        WrongTaskState = "wrong_task_state",
        /// A file was written by a later release, and is left untouched.
        NewerFormat = "NEWER_FORMAT",
        /// The machine refused something that should always work.
        Internal = "INTERNAL_ERROR",
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}

impl serde::Serialize for Code {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
